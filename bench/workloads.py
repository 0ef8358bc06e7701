"""The five produce workloads, which also warm Kafka."""

from collections.abc import Mapping
from dataclasses import dataclass

from bench.rows import MEGABYTE
from bench.sides import Side, Usage

DURABILITIES = ("relaxed", "sync")


@dataclass(frozen=True)
class Workload:
    """bench/shape.h explains the figures."""

    name: str
    partitions: int = 12
    batches: int = 1
    records: int = 1
    size: int = 1024
    connections: int = 1
    in_flight: int = 5
    unit: str = "MB/s"
    is_over_tls: bool = False

    @property
    def operands(self) -> list[str]:
        names = ("partitions", "batches", "records", "size", "connections", "in_flight")
        return [f"{name.replace('_', '-')}={getattr(self, name)}" for name in names]

    def arguments(self, side: Side) -> list[str]:
        return [*([f"--tls={side.tls_port}"] if self.is_over_tls else []), *self.operands]

    def run(self, side: Side, durability: str, seconds: float) -> Usage:
        """Returns once the run's files are gone."""
        arguments = [f"--seconds={seconds}", *side.durability(durability), *self.arguments(side)]
        usage = side.watch(side.program("loadgen", *arguments))
        side.await_deletion()
        return usage

    def rate(self, totals: Mapping[str, float]) -> float:
        """Bytes are those of the values alone, counted once for all three replicas."""
        done = totals["bytes"] / MEGABYTE if self.unit == "MB/s" else totals["requests"]
        return done / totals["seconds"]


WORKLOADS = (
    Workload("bulk", records=256, connections=4),
    Workload("typical", batches=4, records=15, connections=4),
    Workload("single", partitions=1, records=15),
    Workload("small", size=100, connections=16, unit="requests/s"),
    Workload("wide", partitions=999, batches=333),
)
