"""The checks of tests/interop/guards, all but the last of which share one cluster."""

from local_cluster.command_line import exit_with
from tests.interop.guarding.command import check_command, check_status_in_trouble
from tests.interop.guarding.entitlements import check_entitlements
from tests.interop.guarding.folders import check_folders, check_settings
from tests.interop.guarding.frames import check_frames
from tests.interop.guarding.kafka_file import check_kafka_file
from tests.interop.guarding.node_links import check_node_links
from tests.interop.guarding.quorum import check_quorum
from tests.interop.guarding.records import check_records
from tests.interop.guarding.recovery import check_recovery
from tests.interop.guarding.transactions import check_transactions
from tests.interop.stage import Stage


def main(_arguments):
    with Stage() as stage:
        check_command(stage)
        check_records(stage)
        check_transactions(stage)
        check_frames(stage)
        check_settings(stage)
        check_folders(stage)
        check_kafka_file(stage)
        check_entitlements(stage)
        check_recovery(stage)
        check_quorum(stage)
        check_status_in_trouble(stage)
    check_node_links()
    return 0


if __name__ == "__main__":
    exit_with(main)
