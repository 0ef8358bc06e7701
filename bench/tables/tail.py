"""Consumers that keep up with the end of a topic."""

import functools
from collections.abc import Iterator

from bench.arena import Arena
from bench.costs import EXPLANATION, rate_or_cost
from bench.rows import Row
from bench.sides import Side, Usage
from bench.workloads import WORKLOADS

CONSUMER_COUNTS = (1, 10)
LEAD_MB = 8
CPU_SAVING = 2
WARM_SECONDS = 25

WRITES = next(workload for workload in WORKLOADS if workload.name == "typical")


def consume(side: Side, count: int, seconds: float) -> Usage:
    arguments = [f"--seconds={seconds}", *side.durability("relaxed"), str(count), str(LEAD_MB)]
    usage = side.watch(side.program("tail", *arguments, *WRITES.operands))
    side.await_deletion()
    return usage


def measure(arena: Arena) -> Iterator[Row | str]:
    seconds = arena.options.seconds
    arena.warm(lambda side: [consume(side, each, 3) for each in CONSUMER_COUNTS], WARM_SECONDS)
    for count in CONSUMER_COUNTS:
        label = "1 consumer" if count == 1 else f"{count} consumers, each"
        if arena.wants(label):
            run = functools.partial(consume, count=count, seconds=seconds)
            yield rate_or_cost(label, *arena.alternate(label, run), CPU_SAVING)
    yield EXPLANATION
