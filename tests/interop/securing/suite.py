"""The checks of tests/interop/security."""

from local_cluster.command_line import exit_with
from tests.interop.securing.command import check_command
from tests.interop.securing.secrecy import check_secrecy
from tests.interop.securing.sessions import check_sessions
from tests.interop.securing.stage import SecureStage
from tests.interop.securing.tools import check_tools
from tests.interop.securing.visits import check_visits


def main(_arguments):
    with SecureStage() as stage:
        stage.admit_users()
        check_visits(stage)
        check_tools(stage)
        check_sessions(stage)
        check_command(stage)
        check_secrecy(stage)
    return 0


if __name__ == "__main__":
    exit_with(main)
