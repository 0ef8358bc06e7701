"""The verbs that work alike on a cluster of either system."""

import os
import signal
import socket
import subprocess
import sys
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from local_cluster.node import ClusterError, Node, Settings, wait_until
from local_cluster.plan import HOST, Plan

CHECKOUT = Path(__file__).resolve().parents[2]
STOP_SECONDS = 60
LISTEN_SECONDS = 5


def run_installer(script: str, *arguments: str) -> Path:
    """Runs one of scripts/ that prints a folder of programs."""
    command = [str(CHECKOUT / "scripts" / script), *arguments]
    installer = subprocess.run(command, stdout=subprocess.PIPE, check=False)
    if installer.returncode != 0:
        raise ClusterError(f"scripts/{script} failed")
    return Path(os.fsdecode(installer.stdout.removesuffix(b"\n")))


def check_ports_are_free(node: Node) -> None:
    """Otherwise the server that holds the port would answer for the node, and hide its failure."""
    for port in node.ports:
        with socket.socket() as trial:
            trial.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
            try:
                trial.bind((HOST, port))
            except OSError as error:
                raise ClusterError(f"{node.name} needs port {port}: {error.strerror}") from error


def is_listening(node: Node) -> bool:
    node.check_alive()
    with socket.socket() as probe:
        probe.settimeout(1)
        return probe.connect_ex((HOST, node.ports[0])) == 0


def kill(nodes: Sequence[Node]) -> None:
    for node in nodes:
        node.send(signal.SIGKILL)
    for node in nodes:
        if not node.await_end(STOP_SECONDS):
            raise ClusterError(f"{node.name} outlived SIGKILL by {STOP_SECONDS} s")


def stop(nodes: Sequence[Node]) -> None:
    for node in nodes:
        # In this order: a SIGCONT that meets LeakSanitizer's check at exit hangs it.
        node.send(signal.SIGCONT)
        node.send(signal.SIGTERM)
    for node in nodes:
        if not node.await_end(STOP_SECONDS):
            print(f"{node.name} ignored SIGTERM for {STOP_SECONDS} s: killing it", file=sys.stderr)
            kill([node])


class Cluster(ABC):
    def __init__(self, folder: Path, plan: Plan) -> None:
        self.folder = folder
        self.plan = plan
        self.nodes = self.make_nodes()

    @abstractmethod
    def make_nodes(self) -> list[Node]:
        """Every node of the plan, in the order to start them."""

    @abstractmethod
    def own_settings(self, node: Node) -> Settings:
        """A node's settings, before the user's."""

    @abstractmethod
    def install(self) -> Path:
        """Makes the programs ready, and returns their folder."""

    @abstractmethod
    def format(self, nodes: Sequence[Node]) -> None:
        """Prepares the blank data folders of `nodes`."""

    @abstractmethod
    def launch(self, node: Node) -> None: ...

    @abstractmethod
    def await_serving(self) -> None: ...

    @property
    def programs(self) -> Path:
        """A link to what `up` installed, so that a node is restarted with the same programs."""
        return self.folder / "programs"

    def with_role(self, role: str) -> list[Node]:
        return [node for node in self.nodes if node.role == role]

    def node(self, name: str) -> Node:
        for node in self.nodes:
            if node.name == name:
                return node
        raise ClusterError(f"no node is named {name}: try {', '.join(n.name for n in self.nodes)}")

    def write_settings(self) -> None:
        for node in self.nodes:
            common = {"node.id": node.number, "log.dirs": node.data}
            node.write_settings({**common, **self.own_settings(node), **self.plan.settings})

    def up(self, earlier: "Cluster | None") -> None:
        """On failure, ends what it started and forgets the new settings, so it can be run again."""
        programs = self.install()
        self.folder.mkdir(parents=True, exist_ok=True)
        self.programs.unlink(missing_ok=True)
        self.programs.symlink_to(programs)
        if earlier and (
            earlier.plan.settings != self.plan.settings
            or earlier.plan.listeners != self.plan.listeners
        ):
            earlier.down()
        self.write_settings()

        missing = [node for node in self.nodes if not node.is_running()]
        try:
            self.start(missing)
            for node in self.nodes:
                node.send(signal.SIGCONT)
            self.await_serving()
        except BaseException:
            kill(missing)
            if earlier:
                earlier.write_settings()
            raise
        self.plan.save(self.folder)

    def start(self, nodes: Sequence[Node]) -> None:
        for node in nodes:
            check_ports_are_free(node)
        if blank := [node for node in nodes if node.is_blank()]:
            self.format(blank)
        if not Plan.load(self.folder):
            # The shape is now fixed on disk. The settings are kept once they have worked.
            replace(self.plan, settings={}, listeners=[]).save(self.folder)
        for node in nodes:
            self.launch(node)

    def start_one(self, node: Node) -> None:
        """Stays just long enough to show an error: without its peers a node may never listen."""
        if node.is_running():
            print(f"{node.name} is already running", file=sys.stderr)
            return
        self.start([node])
        wait_until(lambda: is_listening(node), LISTEN_SECONDS)

    def down(self) -> None:
        """Brokers go first, since they hand over their partitions through a controller."""
        for node in self.nodes:
            node.send(signal.SIGCONT)
        stop(self.with_role("broker"))
        stop(self.with_role("controller"))

    def status(self) -> bool:
        """Prints the nodes' state, and returns whether the cluster is in order."""
        for node in self.nodes:
            process = node.process()
            state = "stopped"
            if process:
                state = f"{'paused' if process.is_paused else 'running':8} pid {process.pid}"
            print(f"{node.name:14}{HOST}:{node.ports[0]:<7}{state}", flush=True)
        return any(node.process() for node in self.nodes)
