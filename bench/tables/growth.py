"""Whether ten times the partitions, topics, connections or groups cost more than their work."""

import functools
import os
import statistics
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from bench.arena import Arena, progress
from bench.rows import MEGABYTE, Row, judged
from bench.scalegen import VICTIM, Scalegen, active_controller, scalegen
from bench.sides import BALLAST, DELETION_SECONDS
from local_cluster.cluster import kill
from local_cluster.node import ClusterError, Node, wait_until

USUAL = 900  # With 20,000 open files a broker takes 10,000 connections, and the probes need some.
FACTOR = 10

# Runs of the same work differ by about this much.
NOISE = 1.25

SNAPSHOT_INTERVAL = 128
SETTINGS = (f"metadata.snapshot.interval.entries={SNAPSHOT_INTERVAL}",)


@dataclass(frozen=True)
class Cost:
    label: str
    value: float
    unit: str = "ms"
    work_grows: bool = True


Trial = Callable[[Arena, Scalegen, int], Iterator[Cost]]


def beside(arena: Arena, load: Scalegen) -> Iterator[Cost]:
    arena.settle()
    yield Cost("memory of the cluster", load.side.memory_bytes() / MEGABYTE, "MB")
    yield Cost("a small produce beside them", load.do("probe-produce"), work_grows=False)
    yield Cost("50 Metadata of another topic", load.do("probe-metadata"), work_grows=False)


def delete(load: Scalegen) -> Iterator[Cost]:
    def holds_files(broker: Node) -> bool:
        with os.scandir(broker.data) as names:
            return any("-flock-" in each.name or each.name.endswith(".deleted") for each in names)

    began = time.monotonic()
    yield Cost("delete", load.do("delete"))
    brokers = load.side.cluster.with_role("broker")
    if not wait_until(lambda: not any(map(holds_files, brokers)), DELETION_SECONDS, 0.05):
        raise ClusterError("the files of the deleted topics are still there")
    yield Cost("until the files are gone", 1000 * (time.monotonic() - began))


def try_flock(arena: Arena, load: Scalegen, topics: int, partitions: int) -> Iterator[Cost]:
    yield Cost("create", load.do(f"create {topics} {partitions}"))
    yield from beside(arena, load)
    yield Cost("Metadata of all", load.do("probe-listing"))
    yield Cost("a commit with a snapshot", load.do(f"slowest-commit {SNAPSHOT_INTERVAL}"))
    yield Cost("a broker's failover", load.fail_over())
    yield Cost("its return", load.rejoin())
    arena.settle()
    took = load.after_killing([active_controller(load.side)], "create-newcomer")
    yield Cost("a controller's failover", took)
    controllers = load.side.cluster.with_role("controller")
    kill(controllers)
    yield Cost("a restart of all controllers", load.after_starting(controllers, "create-newcomer"))
    yield from delete(load)


def try_connections(arena: Arena, load: Scalegen, count: int) -> Iterator[Cost]:
    yield Cost("connect to one broker", load.do(f"connect {count}"))
    yield from beside(arena, load)


def try_groups(arena: Arena, load: Scalegen, count: int) -> Iterator[Cost]:
    yield Cost("each commits and gains a member", load.do(f"form-groups {count}"))
    yield from beside(arena, load)
    yield Cost("ListGroups", load.do("list-groups"))
    victim = load.side.cluster.node(VICTIM)
    yield Cost("a coordinator's failover", load.after_killing([victim], "fetch-offsets"))


TRIALS: dict[str, Trial] = {
    "partitions": lambda arena, load, count: try_flock(arena, load, 1, count),
    "topics": lambda arena, load, count: try_flock(arena, load, count, 1),
    "connections": try_connections,
    "groups": try_groups,
}


def run(arena: Arena, name: str, count: int) -> list[Cost]:
    with arena.cluster(BALLAST, SETTINGS) as side, scalegen(side) as load:
        load.do("create-small")
        arena.settle()
        costs = list(TRIALS[name](arena, load, count))
    progress(f"{count:,} {name}: " + ", ".join(f"{cost.label} {cost.value:.3g}" for cost in costs))
    return costs


def judge(name: str, usual: list[Cost], tenfold: list[Cost]) -> Row:
    before = statistics.median(cost.value for cost in usual)
    growth = statistics.median(cost.value for cost in tenfold) / before
    work = FACTOR if usual[0].work_grows else 1
    return Row(
        f"{FACTOR * USUAL:,} {name}: {usual[0].label}",
        usual[0].unit,
        [cost.value for cost in tenfold],
        target=judged(f"as the work, {work}x", growth <= work * NOISE),
        less_is_better=True,
        columns={f"With {USUAL:,}": before, "Growth": f"{growth:.1f}x"},
    )


def measure(arena: Arena) -> Iterator[Row | str]:
    for name in filter(arena.wants, TRIALS):
        once = functools.partial(run, arena, name)
        rounds = [(once(USUAL), once(FACTOR * USUAL)) for _ in range(arena.options.rounds)]
        for i in range(len(rounds[0][0])):
            yield judge(name, [usual[i] for usual, _ in rounds], [more[i] for _, more in rounds])
