"""A topic that holds old records. bench/backlog.c writes and reads it."""

import contextlib
import json
import os
import shutil
import subprocess
from collections.abc import Iterator
from pathlib import Path

from bench.rows import MEGABYTE
from bench.sides import Side
from bench.workloads import Workload
from local_cluster.node import ClusterError, Node

GIGABYTE = 1000 * MEGABYTE
BULK = Workload("12 partitions, batches of 256 KiB", records=256, connections=4)

WRITE_SECONDS = 0.25


class Backlog:
    def __init__(self, side: Side, process: "subprocess.Popen[str]") -> None:
        self._side = side
        self._process = process
        self._brokers = side.cluster.with_role("broker")
        self.topic = self._read_line()

    def _read_line(self) -> str:
        assert self._process.stdout
        line: str = self._process.stdout.readline()
        if not line:
            raise ClusterError(f"{self._side.name} failed on the backlog")
        return line.strip()

    def _send(self, command: str) -> None:
        print(command, file=self._process.stdin, flush=True)

    def _await_answer(self) -> dict[str, float]:
        while not (line := self._read_line()).startswith("{"):
            pass
        answer: dict[str, float] = json.loads(line)
        return answer

    def _ask(self, command: str) -> dict[str, float]:
        self._send(command)
        return self._await_answer()

    def segments(self, broker: Node) -> list[Path]:
        return sorted(broker.data.glob(f"{self.topic}-*/*.log"))

    def size(self) -> int:
        """Of the first broker's copy, in bytes."""
        return sum(path.stat().st_size for path in self.segments(self._brokers[0]))

    def grow_to(self, size: float) -> None:
        needed = len(self._brokers) * (size - self.size())
        if shutil.disk_usage(self._side.cluster.folder).free < needed + 2 * GIGABYTE:
            raise ClusterError(f"the disk has no room for {needed / GIGABYTE:.0f} GB more")
        while self.size() < size:
            self._ask("write")

    @contextlib.contextmanager
    def flood(self) -> Iterator[None]:
        """Writes at full speed. The block must kill a broker, which ends that."""
        self._send("flood")
        if self._read_line() != "timing":
            raise ClusterError(f"{self._side.name} takes no writes")
        yield
        self._await_answer()

    def evict(self) -> None:
        """Takes the topic's segments, and nothing else, out of the page cache."""
        for broker in self._brokers:
            for path in self.segments(broker):
                with path.open("rb") as file:
                    os.fdatasync(file.fileno())
                    os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)

    def read(self) -> float:
        """Consumes all of it from the first replicas, which must lead. Returns MB/s of values."""
        return self._ask("read")["MB/s"]

    def await_whole(self, topic: str) -> None:
        """For any topic with as many partitions: until every broker says that each ISR is whole."""
        self._ask(f"whole {topic}")


@contextlib.contextmanager
def open_backlog(side: Side, workload: Workload = BULK) -> Iterator[Backlog]:
    """An empty one, on the side's default durability. Its files are gone afterwards."""
    command = side.program("backlog", f"--seconds={WRITE_SECONDS}", *workload.operands)
    with subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
    ) as process:
        try:
            yield Backlog(side, process)
        except BaseException:
            process.kill()
            raise
    if process.returncode != 0:
        raise ClusterError(f"{side.name} failed on the backlog")
    side.await_deletion()
