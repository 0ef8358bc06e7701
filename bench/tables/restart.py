"""A broker is killed under load, and returns with a small log and with a large one."""

import re
import statistics
import time
from collections.abc import Iterator
from pathlib import Path

from bench.arena import Arena
from bench.backlog import GIGABYTE, Backlog, open_backlog
from bench.live import LiveTraffic
from bench.rows import MEGABYTE, Row, under
from bench.sides import BALLAST, Side
from local_cluster.cluster import kill

GIGABYTES = (1, 10)
FLOOD_SECONDS = 0.5
DOWN_SECONDS = 1

# Or each run would wait 30 s for the broker to lead again.
SETTINGS = ("leader.imbalance.check.interval.seconds=1",)


def peak_memory_bytes(pid: int) -> int:
    found = re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())
    return 1024 * int(found[1]) if found else 0


def crash_and_return(side: Side, backlog: Backlog) -> dict[str, float]:
    broker = side.cluster.with_role("broker")[-1]
    with LiveTraffic(side.build, side.port, rate=50_000, linger_ms=5) as live:
        with backlog.flood():
            time.sleep(FLOOD_SECONDS)
            kill([broker])
        time.sleep(DOWN_SECONDS)
        began = time.monotonic()
        side.cluster.start([broker])
        for topic in (backlog.topic, live.topic):
            backlog.await_whole(topic)
        elapsed = time.monotonic() - began
        memory = peak_memory_bytes(side.processes([broker])[0].pid)
    return {
        "ms": 1000 * elapsed,
        "Log, GB": backlog.size() / GIGABYTE,
        "Peak memory, MB": memory / MEGABYTE,
    }


def measure(arena: Arena) -> Iterator[Row | str]:
    with arena.cluster(BALLAST, SETTINGS) as side, open_backlog(side) as backlog:
        for gigabytes in GIGABYTES:
            label = f"Back in every ISR, with {gigabytes} GB"
            if not arena.wants(label):
                continue
            backlog.grow_to(gigabytes * GIGABYTE)
            runs, _ = arena.alternate(label, lambda side: crash_and_return(side, backlog), [side])
            yield Row(
                label,
                "ms",
                [run["ms"] for run in runs],
                target=under(1000),
                less_is_better=True,
                columns={
                    name: statistics.median(run[name] for run in runs)
                    for name in ("Log, GB", "Peak memory, MB")
                },
            )
