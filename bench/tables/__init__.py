"""The benchmark's tables. Each module has a function `measure`, and a line in TABLES."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

from bench.arena import Arena
from bench.rows import Part
from bench.tables import (
    beside,
    cold,
    compaction,
    controller,
    drift,
    groups,
    growth,
    latency,
    logins,
    partitions,
    produce,
    producers,
    restart,
    shapes,
    tail,
    threads,
    tls,
    transactions,
)


@dataclass(frozen=True)
class Table:
    name: str
    title: str
    measure: Callable[[Arena], Iterator[Part]]
    is_default: bool = True
    needs_tls: bool = False  # On the shared Kafka.


# They run in this order. One that restarts a broker of the shared Kafka leaves it cold, and so
# comes after those that need it warm.
TABLES = (
    Table("produce", "Produce workloads", produce.measure),
    Table("shapes", "Shapes between the workloads", shapes.measure),
    Table("sweep", "Ballast alone over many shapes", shapes.sweep, is_default=False),
    Table("producers", "Real producers", producers.measure),
    Table("producers-all", "Real producers, every case", producers.measure_all, is_default=False),
    Table("transactions", "Small transactions", transactions.measure),
    Table("tail", "Consuming from the tail", tail.measure),
    Table("latency", "End-to-end latency", latency.measure),
    Table("tls", "Produce workloads over TLS", tls.measure, needs_tls=True),
    Table("logins", "A burst of logins", logins.measure, needs_tls=True),
    Table("threads", "Network threads", threads.measure),
    Table("cold", "Consuming from a cold disk", cold.measure),
    Table("beside", "Live traffic beside old records", beside.measure),
    Table("restart", "A broker's restart after a crash", restart.measure),
    Table("compaction", "Compaction", compaction.measure),
    Table("partitions", "Many partitions", partitions.measure),
    Table("groups", "Consumer groups", groups.measure),
    Table("controller", "The controller of a very large cluster", controller.measure),
    Table("growth", "Ten times the size", growth.measure),
    Table("drift", "Drift under steady load", drift.measure, is_default=False),
)
