"""A cluster under measurement: starting it, watching what it uses, and putting load on it."""

import contextlib
import json
import os
import re
import shutil
import subprocess
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from local_cluster.ballast import BallastCluster
from local_cluster.cluster import CHECKOUT, Cluster, kill
from local_cluster.kafka import KafkaCluster
from local_cluster.node import ClusterError, Node, Process, wait_until
from local_cluster.plan import Plan

# Every topic of the benchmark is named so, which lets it find those that a failure has left.
TOPIC_PREFIX = "loadgen-"
DELETION_SECONDS = 120


@dataclass(frozen=True)
class System:
    name: str
    kind: type[Cluster]
    script: str
    settings: Sequence[str]
    topic_settings: Mapping[str, Sequence[str]]  # By durability.


BALLAST = System(
    name="Ballast",
    kind=BallastCluster,
    script="scripts/cluster",
    settings=(),
    topic_settings={"relaxed": ["durability=relaxed"], "sync": ["durability=sync"]},
)

KAFKA = System(
    name="Kafka",
    kind=KafkaCluster,
    script="scripts/kafka/cluster",
    settings=(
        # The fastest settings found for a machine of two cores.
        "socket.send.buffer.bytes=-1",
        "socket.receive.buffer.bytes=-1",
        "replica.socket.receive.buffer.bytes=-1",
        "num.io.threads=2",
        "num.network.threads=1",
        # Otherwise one run's files are deleted a minute later, in the middle of another run.
        "log.segment.delete.delay.ms=200",
        "log.initial.task.delay.ms=200",
    ),
    topic_settings={"relaxed": [], "sync": ["flush.messages=1"]},
)


def cpu_seconds(pid: int) -> float:
    """Reads the clock that clock_getcpuclockid(3) names, since /proc counts in steps of 10 ms."""
    try:
        return time.clock_gettime(~pid << 3 | 2)
    except OSError:
        return 0.0


def memory_bytes(pid: int) -> int:
    """A process's own memory, without the page cache."""
    found = re.search(r"RssAnon:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())
    return 1024 * int(found[1]) if found else 0


def open_files(pid: int) -> Iterator[Path]:
    for descriptor in Path(f"/proc/{pid}/fd").iterdir():
        with contextlib.suppress(FileNotFoundError):
            yield descriptor.readlink()


@dataclass(frozen=True)
class Usage:
    """What a load command printed, and what was used in its measured part."""

    lines: Sequence[str]
    totals: Mapping[str, float]  # Its line of JSON, if it printed one.
    seconds: float
    server_cpu_seconds: float
    client_cpu_seconds: float
    memory_bytes: int  # The servers', at the end.

    @property
    def server_cores(self) -> float:
        return self.server_cpu_seconds / self.seconds

    @property
    def client_cores(self) -> float:
        return self.client_cpu_seconds / self.seconds


class Side:
    def __init__(self, system: System, folder: Path, plan: Plan, build: Path) -> None:
        self.system = system
        self.name = system.name
        self.is_ours = system is BALLAST
        self.cluster = system.kind(folder, plan)
        self.port = plan.port
        self.tls_port = plan.listener_port("SSL", 1) if "SSL" in plan.listeners else None
        self.servers = plan.bootstrap_servers()
        self.build = build

        # These describe the cold start.
        self.start_seconds = 0.0
        self.idle_memory_bytes: dict[str, int] = {}  # By node.

    def start(self, extra_settings: Sequence[str]) -> None:
        """Formats and starts the cluster as a user would."""
        plan = self.cluster.plan
        command = [str(CHECKOUT / self.system.script), "up", f"--dir={self.cluster.folder}"]
        command += [f"--port={plan.port}", f"--brokers={plan.brokers}"]
        command += [f"--controllers={plan.controllers}"]
        command += [f"--listener={listener}" for listener in plan.listeners]
        command += [f"--set={setting}" for setting in (*self.system.settings, *extra_settings)]
        environment = {**os.environ, "BALLAST_BUILD": str(self.build)}
        began = time.monotonic()
        if subprocess.call(command, env=environment, stdout=subprocess.DEVNULL) != 0:
            raise ClusterError(f"{self.name} did not start")
        self.start_seconds = time.monotonic() - began
        self.idle_memory_bytes = self.memory_by_node()

    def revive(self) -> None:
        """Starts the nodes that are down, and returns when the cluster serves."""
        self.cluster.start([node for node in self.cluster.nodes if not node.is_running()])
        self.cluster.await_serving()

    def discard(self) -> None:
        """Ends the servers and deletes their data. Their logs stay."""
        kill(self.cluster.nodes)
        for node in self.cluster.nodes:
            shutil.rmtree(node.data, ignore_errors=True)

    def processes(self, nodes: Sequence[Node] = ()) -> list[Process]:
        """Those of `nodes` that run. The default is every node."""
        return [process for node in nodes or self.cluster.nodes if (process := node.process())]

    def cpu_seconds(self, nodes: Sequence[Node] = ()) -> float:
        return sum(cpu_seconds(process.pid) for process in self.processes(nodes))

    def memory_bytes(self, nodes: Sequence[Node] = ()) -> int:
        return sum(memory_bytes(process.pid) for process in self.processes(nodes))

    def memory_by_node(self) -> dict[str, int]:
        return {node.name: self.memory_bytes([node]) for node in self.cluster.nodes}

    def program(self, name: str, *arguments: str) -> list[str]:
        """The command for a load program of bench/, pointed at this side."""
        return [str(self.build / "bench" / name), f"--port={self.port}", *arguments]

    def durability(self, name: str) -> list[str]:
        """The arguments that make a new topic `relaxed` or `sync` on this side."""
        return [f"--set={setting}" for setting in self.system.topic_settings[name]]

    def administer(self, *arguments: str, text_input: str = "") -> str:
        """Runs `ballast`, which speaks Kafka's protocol and so serves for both sides."""
        command = [str(self.build / "ballast"), "--bootstrap-server", self.servers, *arguments]
        done = subprocess.run(
            command, input=text_input, stdout=subprocess.PIPE, text=True, check=False
        )
        if done.returncode != 0:
            raise ClusterError(f"{self.name} failed on {' '.join(arguments)}")
        return done.stdout

    def watch(self, command: Sequence[str], on_line: Callable[[str], None] | None = None) -> Usage:
        """Runs a load command to its end, and raises if it fails.

        The measured part begins when it prints "timing", and ends when it prints a JSON object.
        Without those it is the command's whole life. `on_line` gets each line as it comes.
        """
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as load:
            try:
                usage = self._follow(load, on_line)
            except BaseException:
                load.kill()
                raise
        if load.returncode != 0:
            words = [Path(command[0]).name, *command[1:]]
            raise ClusterError(f"{self.name} failed on {' '.join(words)}")
        return usage

    def _follow(
        self, load: "subprocess.Popen[str]", on_line: Callable[[str], None] | None
    ) -> Usage:
        def sample() -> tuple[float, float, float]:
            return time.monotonic(), self.cpu_seconds(), cpu_seconds(load.pid)

        assert load.stdout
        lines, totals = [], {}
        before, ending = sample(), None
        for text in load.stdout:
            lines.append(line := text.rstrip("\n"))
            if line == "timing":
                before = sample()
            elif line.startswith("{"):
                ending, totals = (sample(), self.memory_bytes()), json.loads(line)
            if on_line:
                on_line(line)
        after, memory = ending or (sample(), self.memory_bytes())
        seconds, server, client = (end - start for start, end in zip(before, after, strict=True))
        return Usage(lines, totals, seconds, server, client, memory)

    def _holds_topic_files(self) -> bool:
        for node in self.cluster.with_role("broker"):
            node.check_alive()
            for _, folders, _ in os.walk(node.data):
                if any(TOPIC_PREFIX in name or name.endswith(".deleted") for name in folders):
                    return True
        # A deleted file keeps its pages and blocks until it is closed.
        return any(
            path.name.endswith(".log (deleted)")
            for process in self.processes()
            for path in open_files(process.pid)
        )

    def await_deletion(self) -> None:
        """Returns once the files of the benchmark's topics are gone."""
        if not wait_until(lambda: not self._holds_topic_files(), DELETION_SECONDS, 0.1):
            raise ClusterError(f"{self.name} has not deleted the files of a topic")

    def delete_topics(self) -> None:
        """Deletes whichever of the benchmark's topics exist."""
        for topic in re.findall(rf"{TOPIC_PREFIX}\S+", self.administer("topic", "list")):
            self.administer("topic", "delete", topic)
        self.await_deletion()
