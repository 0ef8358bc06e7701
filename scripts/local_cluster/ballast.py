"""Runs a Ballast cluster on this machine's loopback address.

BALLAST_BUILD=FOLDER makes `up` use the programs in that build folder, and build nothing.
"""

import os
import shlex
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path

from local_cluster import command_line
from local_cluster.cluster import CHECKOUT, Cluster, run_installer
from local_cluster.credentials import USER, Credentials
from local_cluster.node import ClusterError, Node, Settings, wait_until
from local_cluster.plan import HOST, Plan

SERVE_SECONDS = 120


class BallastCluster(Cluster):
    @property
    def credentials(self) -> Credentials:
        """Those of a secure cluster."""
        return Credentials(self.folder)

    def make_nodes(self) -> list[Node]:
        plan = self.plan
        return [
            Node(self.folder, "controller", n, [plan.controller_port(n)])
            for n in range(1, plan.controllers + 1)
        ] + [
            Node(
                self.folder,
                "broker",
                n,
                [plan.client_port(n), plan.internal_port(n), *plan.listener_ports(n)],
            )
            for n in range(1, plan.brokers + 1)
        ]

    def own_settings(self, node: Node) -> Settings:
        settings: dict[str, object] = {
            "process.roles": node.role,
            "controller.quorum.voters": self.plan.voters(),
        }
        if self.plan.secure:
            settings["internal.security"] = "tls"
        if node.role == "broker":
            settings["listeners"] = self.plan.client_listeners(node.number)
            settings["internal.listener"] = f"{HOST}:{self.plan.internal_port(node.number)}"
            if self.plan.secure:
                settings |= self.credentials.broker_settings()
        return settings

    def write_settings(self) -> None:
        if self.plan.secure:
            self.credentials.prepare(self.plan, is_new=not Plan.load(self.folder))
        super().write_settings()

    def install(self) -> Path:
        if given := os.environ.get("BALLAST_BUILD"):
            for program in ("brokerd", "controllerd", "ballast"):
                if not Path(given, program).is_file():
                    raise ClusterError(f"BALLAST_BUILD is {given}, which holds no {program}")
            return Path(given).resolve()
        return run_installer("build", "release")

    def format(self, nodes: Sequence[Node]) -> None:
        cluster_file = self.folder / "cluster-file"
        command: list[str | Path] = [self.programs / "ballast", "format"]
        command += ["--cluster-file", cluster_file]
        if Plan.load(self.folder):
            self._vet_blank_controllers(nodes)
        elif all(node.is_blank() for node in self.nodes):
            # An `up` that failed may have left one, made for another count of brokers.
            cluster_file.unlink(missing_ok=True)
            command += ["--brokers", str(self.plan.brokers)]
            if self.plan.secure:
                command += ["--user", USER, "--password-file", self.credentials.password_file]
        command += [node.settings_file for node in nodes]
        if subprocess.run(command, stdout=subprocess.DEVNULL, check=False).returncode != 0:
            raise ClusterError("could not format the data folders")

    def _vet_blank_controllers(self, nodes: Sequence[Node]) -> None:
        """Such a controller could vote twice in one election, so it returns as a new member."""
        controllers = self.with_role("controller")
        intact = [node for node in controllers if not node.is_blank()]
        for node in nodes:
            if node.role != "controller":
                continue
            if 2 * len(intact) <= len(controllers):
                raise ClusterError(
                    f"{node.name} has lost its data, and no majority of the controllers still has"
                    " the cluster's metadata"
                )
            command = f"scripts/cluster ballast --dir {shlex.quote(str(self.folder))} -- controller"
            print(
                f"{node.name} has lost its data, and takes no part. To make it a member again:\n"
                f"  {command} remove {node.number}\n  {command} add {node.number}",
                file=sys.stderr,
            )

    def launch(self, node: Node) -> None:
        node.launch([self.programs / f"{node.role}d", node.settings_file], {})

    def command(self, *arguments: str) -> list[str]:
        """The `ballast` program, pointed at this cluster."""
        login = ["--command-config", str(self.credentials.java_file)] if self.plan.secure else []
        return [
            str(self.programs / "ballast"),
            *("--bootstrap-server", self.plan.bootstrap_servers()),
            *("--controller-settings", str(self._intact_controller().settings_file)),
            *login,
            *arguments,
        ]

    def _intact_controller(self) -> Node:
        return min(self.with_role("controller"), key=Node.is_blank)

    def await_serving(self) -> None:
        command = self.command("status", "--wait", str(SERVE_SECONDS))
        with subprocess.Popen(
            command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True
        ) as status:

            def has_answered() -> bool:
                for node in self.nodes:
                    node.check_alive()
                return status.poll() is not None

            try:
                wait_until(has_answered, 2 * SERVE_SECONDS)
            finally:
                status.kill()
            complaint = status.communicate()[1].strip()
        if status.returncode != 0:
            raise ClusterError(f"the cluster does not serve; see {self.folder}/*/log\n{complaint}")

    def status(self) -> bool:
        if not super().status():
            return False
        print(flush=True)
        return subprocess.run(self.command("status"), check=False).returncode == 0


def greet(cluster: BallastCluster) -> None:
    first = f"{HOST}:{cluster.plan.port}"
    kcat = f"kcat -b {first}"
    if cluster.plan.secure:
        kcat = f"kcat -F {shlex.quote(str(cluster.credentials.librdkafka_file))}"
    print(f"Ballast serves on {cluster.plan.bootstrap_servers()}, from {cluster.folder}. Try:")
    print(f"  echo hello | {kcat} -P -t greetings && {kcat} -C -t greetings -e")
    if cluster.plan.secure:
        login = f"--command-config {shlex.quote(str(cluster.credentials.java_file))}"
        print(f"  {shlex.quote(str(cluster.programs / 'ballast'))} {login} user list")
        print(f"  kafka-topics.sh --bootstrap-server {first} {login} --list")
        print(f"Those two files log in as the super user {USER}. Others need a user and ACLs.")


def main(arguments: list[str]) -> int:
    split = arguments.index("--") if "--" in arguments else len(arguments)
    own, passed_on = arguments[:split], arguments[split + 1 :]
    more_verbs = {"ballast": "`ballast -- ARGS...` runs the ballast command against this cluster"}
    parser = command_line.make_parser("scripts/cluster", __doc__, CHECKOUT / "cluster", more_verbs)
    parser.add_argument(
        "--secure",
        action="store_const",
        const=True,
        help="for `up` in a new DIR: TLS, SCRAM and ACLs, and a super user's DIR/client.properties",
    )
    args = command_line.parse(parser, own)
    os.environ.pop("BALLAST_COMMAND_CONFIG", None)  # It would be another cluster's.

    if args.verb == "ballast":
        command = command_line.existing(BallastCluster, args.dir).command(*passed_on)
        os.execv(command[0], command)
    if passed_on:
        parser.error("only ballast takes arguments after --")
    status = command_line.run_verb(BallastCluster, args)
    if args.verb == "up":
        greet(command_line.existing(BallastCluster, args.dir))
    return status


if __name__ == "__main__":
    command_line.exit_with(main)
