"""The checks of tests/interop/run that share one cluster."""

from local_cluster.command_line import exit_with
from tests.interop.compacted import check_compacted
from tests.interop.configs import check_configs
from tests.interop.data_folders import check_data_folders
from tests.interop.group_tools import check_group_tools
from tests.interop.groups import check_groups
from tests.interop.moves import check_moves
from tests.interop.quotas import check_quotas
from tests.interop.stage import PATIENT_TIMERS, Stage
from tests.interop.tools import check_tools
from tests.interop.transactions import check_transactions


def main(_arguments):
    with Stage(*PATIENT_TIMERS, "log.cleaner.backoff.ms=100") as stage:
        check_tools(stage)
        check_configs(stage)
        check_group_tools(stage)
        check_compacted(stage)
        check_transactions(stage)
        check_groups(stage)
        check_quotas(stage)
        check_moves(stage)
        check_data_folders(stage)
    return 0


if __name__ == "__main__":
    exit_with(main)
