"""One consumer reads a topic that is in nobody's memory."""

import contextlib
import statistics
from collections.abc import Iterator

from bench.arena import Arena
from bench.backlog import BULK, GIGABYTE, open_backlog
from bench.machine import direct_read_rate
from bench.rows import Row, at_least, times
from bench.sides import Side
from bench.workloads import Workload

WORKLOADS = (BULK, Workload("1 partition, batches of 15 KiB", 1, records=15, connections=12))

BYTES_PER_SECOND = GIGABYTE / 2  # The topic's size, for each of --seconds.
WARM_SECONDS = 8


def compare(arena: Arena, workload: Workload) -> Row:
    with contextlib.ExitStack() as stack:
        backlogs = {side: stack.enter_context(open_backlog(side, workload)) for side in arena.sides}
        for backlog in backlogs.values():
            backlog.grow_to(BYTES_PER_SECOND * arena.options.seconds)

        def consume(side: Side) -> dict[str, float]:
            backlog = backlogs[side]
            backlog.evict()
            before = side.cpu_seconds()
            rate = backlog.read()
            cost = (side.cpu_seconds() - before) / (backlog.size() / GIGABYTE)
            disk = direct_read_rate(backlog.segments(side.cluster.with_role("broker")[0]))
            return {"MB/s": rate, "CPU s/GB": cost, "disk": disk}

        arena.warm(consume, WARM_SECONDS)
        ours, theirs = arena.alternate(workload.name, consume)

    disk = statistics.median(run["disk"] for run in ours)
    columns = {"The disk": disk}
    for name, runs in (("Ballast", ours), ("Kafka", theirs)):
        if runs:
            columns[f"{name} CPU, s/GB"] = statistics.median(run["CPU s/GB"] for run in runs)
    return Row(
        workload.name,
        "MB/s",
        [run["MB/s"] for run in ours],
        [run["MB/s"] for run in theirs],
        times(1) | at_least(disk, "the disk's"),
        columns=columns,
    )


def measure(arena: Arena) -> Iterator[Row | str]:
    for workload in WORKLOADS:
        if arena.wants(workload.name):
            yield compare(arena, workload)
    yield "The consumer checks every CRC on both sides. Ballast's brokers check them too."
