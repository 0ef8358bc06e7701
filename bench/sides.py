"""A cluster under measurement: starting it, watching what it uses, and putting load on it."""

import contextlib
import json
import os
import re
import subprocess
import time
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from bench.workloads import Case, Run
from local_cluster.ballast import BallastCluster
from local_cluster.cluster import CHECKOUT, Cluster
from local_cluster.kafka import KafkaCluster
from local_cluster.node import ClusterError, Process, wait_until
from local_cluster.plan import Plan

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
    process = Process.read(pid)
    return process.cpu_seconds if process else 0.0


def open_files(pid: int) -> Iterator[Path]:
    for descriptor in Path(f"/proc/{pid}/fd").iterdir():
        with contextlib.suppress(FileNotFoundError):
            yield descriptor.readlink()


class Side:
    def __init__(self, system: System, folder: Path, port: int, build: Path) -> None:
        self.system = system
        self.name = system.name
        self.cluster = system.kind(folder / system.name.lower(), Plan(port=port))
        self.build = build

    def start(self, extra_settings: Sequence[str]) -> float:
        """Formats and starts the cluster as a user would, and returns how long that took."""
        command = [str(CHECKOUT / self.system.script), "up", "--dir", str(self.cluster.folder)]
        command += ["--port", str(self.cluster.plan.port)]
        command += [f"--set={setting}" for setting in (*self.system.settings, *extra_settings)]
        environment = {**os.environ, "BALLAST_BUILD": str(self.build)}
        began = time.monotonic()
        if subprocess.call(command, env=environment, stdout=subprocess.DEVNULL) != 0:
            raise ClusterError(f"{self.name} did not start")
        return time.monotonic() - began

    def _processes(self) -> Iterator[Process]:
        for node in self.cluster.nodes:
            node.check_alive()
            if process := node.process():
                yield process

    def cpu_seconds(self) -> float:
        return sum(process.cpu_seconds for process in self._processes())

    def memory_bytes(self) -> int:
        """The servers' own memory, without the page cache."""
        statuses = (Path(f"/proc/{each.pid}/status").read_text() for each in self._processes())
        return 1024 * sum(map(int, re.findall(r"RssAnon:\s*(\d+)", "".join(statuses))))

    def _holds_topic_files(self) -> bool:
        for node in self.cluster.with_role("broker"):
            for _, folders, _ in os.walk(node.data):
                if any(TOPIC_PREFIX in folder for folder in folders):
                    return True
        # A deleted file keeps its pages and blocks until it is closed.
        return any(
            path.name.endswith(".log (deleted)")
            for process in self._processes()
            for path in open_files(process.pid)
        )

    def _load_command(self, case: Case, seconds: float) -> list[str]:
        return [
            str(self.build / "bench/loadgen"),
            f"--port={self.cluster.plan.port}",
            f"--seconds={seconds}",
            *(f"--set={setting}" for setting in self.system.topic_settings[case.durability]),
            case.workload.name,
        ]

    def run(self, case: Case, seconds: float, idle_sides: Sequence["Side"]) -> Run:
        """Returns once the run's files are gone."""
        command = self._load_command(case, seconds)
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as loadgen:
            assert loadgen.stdout

            def sample_cpu() -> tuple[float, float, float]:
                idle = sum(side.cpu_seconds() for side in idle_sides)
                return self.cpu_seconds(), cpu_seconds(loadgen.pid), idle

            loadgen.stdout.readline()
            before = sample_cpu()
            report = loadgen.stdout.readline()
            after = sample_cpu()
            memory_bytes = self.memory_bytes()
        if loadgen.returncode != 0:
            raise ClusterError(f"{self.name} failed on {case}")
        if not wait_until(lambda: not self._holds_topic_files(), DELETION_SECONDS, 0.1):
            raise ClusterError(f"{self.name} has not deleted the files of {case}")

        totals = json.loads(report)
        server, client, idle = (
            (end - start) / totals["seconds"] for start, end in zip(before, after, strict=True)
        )
        rate = case.workload.rate(totals)
        return Run(rate, totals["seconds"], server, client, idle, memory_bytes)
