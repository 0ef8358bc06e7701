"""What a cold reader, or a replica that starts from an empty disk, does to live traffic."""

import functools
import shutil
import statistics
import time
from collections.abc import Iterator

from bench.arena import Arena
from bench.backlog import GIGABYTE, Backlog, open_backlog
from bench.live import LiveTraffic
from bench.rows import MEGABYTE, Row, judged
from bench.sides import BALLAST, Side
from local_cluster.cluster import stop

RATES = {1000: 0, 50_000: 5}  # Records a second: the producer's linger in ms.
BYTES_PER_SECOND = GIGABYTE / 4  # The backlog's size, for each of --seconds.
FACTOR_MAX = 2

# For the clients to find the leaders that a stopped broker has left.
FAILOVER_SECONDS = 1.5


def read_cold(_: Side, backlog: Backlog, live: LiveTraffic) -> float:
    backlog.evict()
    live.window()
    return backlog.read()


def replace_disk(side: Side, backlog: Backlog, live: LiveTraffic) -> float:
    broker = side.cluster.with_role("broker")[-1]
    stop([broker])
    shutil.rmtree(broker.data)
    side.cluster.format([broker])
    time.sleep(FAILOVER_SECONDS)
    live.window()
    began = time.monotonic()
    side.cluster.start([broker])
    for topic in (backlog.topic, live.topic):
        backlog.await_whole(topic)
    elapsed = time.monotonic() - began
    return sum(path.stat().st_size for path in broker.data.glob("*/*.log")) / MEGABYTE / elapsed


# Each begins a window of the live traffic, and returns its own MB/s. The reader comes first, since
# it needs the leaders where they began.
INTRUDERS = {"a cold reader": read_cold, "a replica catching up": replace_disk}


def watch(side: Side, backlog: Backlog, name: str, rate: int, seconds: float) -> dict[str, float]:
    with LiveTraffic(side.build, side.port, rate, RATES[rate]) as live:
        speed = INTRUDERS[name](side, backlog, live)
        beside = live.window()
        time.sleep(seconds)
        alone = live.window()
    return {"p99": beside.p99, "p99 without": alone.p99, "MB/s": speed}


def judge(label: str, runs: list[dict[str, float]]) -> Row:
    beside, alone, speed = (statistics.median(run[name] for run in runs) for name in runs[0])
    return Row(
        label,
        "ms",
        [run["p99"] for run in runs],
        target=judged("at most twice that without", beside <= FACTOR_MAX * alone),
        less_is_better=True,
        columns={"Without it": alone, "Factor": beside / alone, "Its MB/s": speed},
    )


def measure(arena: Arena) -> Iterator[Row | str]:
    seconds = arena.options.seconds
    with arena.cluster(BALLAST) as side, open_backlog(side) as backlog:
        backlog.grow_to(BYTES_PER_SECOND * seconds)
        for name in INTRUDERS:
            for rate in RATES:
                label = f"{rate:,} records/s beside {name}, p99"
                if arena.wants(label):
                    run = functools.partial(
                        watch, backlog=backlog, name=name, rate=rate, seconds=seconds
                    )
                    yield judge(label, arena.alternate(label, run, [side])[0])
