"""What is measured."""

from collections.abc import Mapping
from dataclasses import dataclass

MEGABYTE = 1_000_000
DURABILITIES = ("relaxed", "sync")


@dataclass(frozen=True)
class Workload:
    """One of those that loadgen.c defines."""

    name: str
    unit: str = "MB/s"

    def rate(self, totals: Mapping[str, float]) -> float:
        """Bytes are those of the values alone, counted once for all three replicas."""
        done = totals["bytes"] / MEGABYTE if self.unit == "MB/s" else totals["requests"]
        return done / totals["seconds"]


WORKLOADS = (
    Workload("bulk"),
    Workload("typical"),
    Workload("single"),
    Workload("small", "requests/s"),
    Workload("wide"),
    Workload("librdkafka-1k"),
    Workload("librdkafka-100"),
)


@dataclass(frozen=True)
class Case:
    workload: Workload
    durability: str

    def __str__(self) -> str:
        return f"{self.workload.name}, {self.durability}"


@dataclass(frozen=True)
class Run:
    """One timed run of one case on one side."""

    rate: float
    seconds: float
    server_cores: float
    client_cores: float
    idle_side_cores: float
    memory_bytes: int
