"""The five produce workloads, with and without syncs."""

import functools
from collections.abc import Iterator

from bench.arena import Arena
from bench.rows import Row
from bench.workloads import DURABILITIES, WORKLOADS


def measure(arena: Arena) -> Iterator[Row | str]:
    for durability in DURABILITIES:
        for workload in WORKLOADS:
            label = f"{workload.name}, {durability}"
            if arena.wants(label):
                seconds = arena.options.seconds
                run = functools.partial(workload.run, durability=durability, seconds=seconds)
                ours, theirs = ([*map(workload.rate, runs)] for runs in arena.alternate(label, run))
                yield Row(label, workload.unit, ours, theirs)
    if arena.warm_up:
        yield arena.warm_up
