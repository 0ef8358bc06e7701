"""Drives bench/scalegen, and harms the cluster between its steps. Every figure is in ms."""

import contextlib
import re
import signal
import subprocess
import time
from collections.abc import Iterator, Sequence

from bench.sides import Side
from local_cluster.node import ClusterError, Node

# It leads a third of the partitions, and scalegen's small requests go to another.
VICTIM = "broker-3"


class Scalegen:
    def __init__(self, side: Side, process: "subprocess.Popen[str]") -> None:
        self.side = side
        self._process = process

    def do(self, step: str) -> float:
        """bench/scale/main.c lists the steps."""
        assert self._process.stdin
        assert self._process.stdout
        print(step, file=self._process.stdin, flush=True)
        if not (answer := self._process.stdout.readline()):
            raise ClusterError(f"{self.side.name} failed on scalegen's step {step}")
        return float(answer)

    def after_killing(self, nodes: Sequence[Node], *steps: str) -> float:
        began = time.monotonic()
        for node in nodes:
            node.send(signal.SIGKILL)
        return self._finish(began, steps)

    def after_starting(self, nodes: Sequence[Node], *steps: str) -> float:
        for node in nodes:
            node.is_running()  # Waits for the last process to be gone.
        began = time.monotonic()
        self.side.cluster.start(nodes)
        return self._finish(began, steps)

    def fail_over(self) -> float:
        return self.after_killing([self.side.cluster.node(VICTIM)], "write")

    def rejoin(self) -> float:
        return self.after_starting([self.side.cluster.node(VICTIM)], "await-whole", "write")

    def _finish(self, began: float, steps: Sequence[str]) -> float:
        for step in steps:
            self.do(step)
        return 1000 * (time.monotonic() - began)


@contextlib.contextmanager
def scalegen(side: Side) -> Iterator[Scalegen]:
    command = side.program("scalegen")
    with subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
    ) as process:
        try:
            yield Scalegen(side, process)
        finally:
            process.kill()


def active_controller(side: Side) -> Node:
    def last_epoch(node: Node) -> int:
        epochs = re.findall(rb"took office with controller epoch (\d+)", node.log.read_bytes())
        return max(map(int, epochs), default=0)

    return max(side.cluster.with_role("controller"), key=last_epoch)


def count_fencings(side: Side) -> int:
    logs = (node.log.read_bytes() for node in side.cluster.with_role("controller"))
    return sum(log.count(b" fenced: ") for log in logs)
