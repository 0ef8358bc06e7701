"""The checks of tests/interop/connect."""

from local_cluster.command_line import exit_with
from tests.interop.connecting.mirror import check_mirror
from tests.interop.connecting.workers import check_workers
from tests.interop.stage import PATIENT_TIMERS, Stage

SETTINGS = (*PATIENT_TIMERS, "group.initial.rebalance.delay.ms=300")


def main(arguments):
    if arguments != ["mirror"]:
        with Stage(*SETTINGS) as stage:
            check_workers(stage)
    if arguments != ["workers"]:
        with Stage(*SETTINGS) as source, Stage(*SETTINGS) as target:
            check_mirror(source, target)
    return 0


if __name__ == "__main__":
    exit_with(main)
