"""The five produce workloads, which also warm Kafka."""

from dataclasses import dataclass

from bench.rows import MEGABYTE
from bench.sides import Side, Usage

DURABILITIES = ("relaxed", "sync")


@dataclass(frozen=True)
class Workload:
    """One of those that loadgen.c defines."""

    name: str
    unit: str = "MB/s"

    def run(self, side: Side, durability: str, seconds: float) -> Usage:
        """Returns once the run's files are gone."""
        arguments = [f"--seconds={seconds}", *side.durability(durability), self.name]
        usage = side.watch(side.program("loadgen", *arguments))
        side.await_deletion()
        return usage

    def rate(self, usage: Usage) -> float:
        """Bytes are those of the values alone, counted once for all three replicas."""
        totals = usage.totals
        done = totals["bytes"] / MEGABYTE if self.unit == "MB/s" else totals["requests"]
        return done / totals["seconds"]


WORKLOADS = (
    Workload("bulk"),
    Workload("typical"),
    Workload("single"),
    Workload("small", "requests/s"),
    Workload("wide"),
)
