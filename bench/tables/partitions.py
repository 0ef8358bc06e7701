"""Thousands of partitions: their creation, a broker's death and its return, and their idleness."""

import resource
import time
from collections.abc import Iterator

from bench.arena import Arena, describe, progress
from bench.rows import MEGABYTE, Row, times, under
from bench.scalegen import count_fencings, scalegen
from bench.sides import BALLAST, Side, open_files
from local_cluster.node import ClusterError

TOPIC_PARTITIONS = 100
COMPARED = 6_000
ALONE = 30_000
FILE_LIMIT = 20_000

WARM_PARTITIONS = 300
WARM_SECONDS = 20

# By then the checkpoint of the last writes is done, leaderships have returned, and the logs have
# given up their files and memory.
REST_SECONDS = 45
IDLE_SECONDS = 5

STEPS = {"create": "create", "failover": "fail over after `kill -9`", "rejoin": "rejoin"}


def creation(partitions: int) -> str:
    return f"create {partitions // TOPIC_PARTITIONS} {TOPIC_PARTITIONS}"


def warm(side: Side) -> float:
    with scalegen(side) as load:
        took = load.do(creation(WARM_PARTITIONS))
        load.do("delete")
    side.await_deletion()
    return took


def compare(arena: Arena, side: Side) -> dict[str, float]:
    with scalegen(side) as load:
        arena.settle()
        figures = {"create": load.do(creation(COMPARED))}
        load.do("await-whole")
        arena.settle()
        figures["failover"] = load.fail_over()
        arena.settle()
        figures["rejoin"] = load.rejoin()
        load.do("delete")
    side.await_deletion()
    progress(f"{side.name:8}{COMPARED:,} partitions: {describe(figures)}")
    return figures


def limit_files(side: Side) -> None:
    for process in side.processes():
        _, hard = resource.prlimit(process.pid, resource.RLIMIT_NOFILE)
        limit = min(hard, FILE_LIMIT)
        resource.prlimit(process.pid, resource.RLIMIT_NOFILE, (limit, limit))


def measure_alone(arena: Arena, side: Side) -> Iterator[Row]:
    def row(what: str, unit: str, value: float, limit: float | None = None) -> Row:
        progress(f"{side.name:8}{ALONE:,} partitions: {what}: {describe(value)}")
        target = under(limit) if limit else None
        return Row(f"{ALONE:,} partitions: {what}", unit, [value], (), target, less_is_better=True)

    limit_files(side)
    with scalegen(side) as load:
        yield row(STEPS["create"], "ms", load.do(creation(ALONE)))
        load.do("await-whole")
        arena.settle()
        yield row(STEPS["failover"], "ms", load.fail_over(), 1000)
        arena.settle()
        yield row(STEPS["rejoin"], "ms", load.rejoin())
    limit_files(side)
    most_files = max(len(list(open_files(process.pid))) for process in side.processes())
    time.sleep(REST_SECONDS)
    arena.settle()
    before = side.cpu_seconds()
    time.sleep(IDLE_SECONDS)
    share = (side.cpu_seconds() - before) / IDLE_SECONDS
    yield row("idle, all six processes", "% of a core", 100 * share, 2)
    for role in ("broker", "controller"):
        most = max(side.memory_bytes([node]) for node in side.cluster.with_role(role))
        yield row(f"memory of the largest {role}", "MB", most / MEGABYTE)
    yield row("open files of one process", "files", most_files, FILE_LIMIT)
    if (fencings := count_fencings(side)) != 1:
        raise ClusterError(f"brokers were fenced {fencings} times, and only one was killed")


def measure(arena: Arena) -> Iterator[Row | str]:
    if arena.wants(f"{COMPARED:,} partitions"):
        ours = [compare(arena, arena.ours) for _ in range(arena.options.rounds)]
        arena.warm(warm, WARM_SECONDS)
        theirs = [compare(arena, side) for side in arena.sides if not side.is_ours]
        for name, label in STEPS.items():
            yield Row(
                f"{COMPARED:,} partitions: {label}",
                "ms",
                [figures[name] for figures in ours],
                [figures[name] for figures in theirs],
                times(10),
                less_is_better=True,
            )
    if arena.wants(f"{ALONE:,} partitions"):
        yield f"Ballast alone, with {FILE_LIMIT:,} open files allowed:"
        with arena.cluster(BALLAST) as side:
            yield from measure_alone(arena, side)
