"""End-to-end latency, with each side on its default durability."""

import functools
import time
from collections.abc import Iterator

from bench.arena import Arena
from bench.live import LiveTraffic
from bench.rows import Row, times
from bench.sides import Side

# Records a second: the producer's linger in ms, and a run's length in units of --seconds. The
# slower takes longer, so that its p99.9 rests on more than a few records.
RATES = {1000: (0, 3), 50_000: (5, 1.5)}

# By the fields of Latencies: a label, and how many times lower Ballast's is to be.
QUANTILES = {"p50": ("p50", 1), "p99": ("p99", 3), "p999": ("p99.9", 3)}

WARM_SECONDS = 30
WARM_RUN_SECONDS = 7


def watch(side: Side, rate: int, seconds: float) -> dict[str, float]:
    linger_ms, _ = RATES[rate]
    with LiveTraffic(side.build, side.port, rate, linger_ms) as live:
        time.sleep(seconds)
        latencies = live.window()
    side.await_deletion()
    return vars(latencies)


def measure(arena: Arena) -> Iterator[Row | str]:
    arena.warm(lambda side: [watch(side, rate, WARM_RUN_SECONDS) for rate in RATES], WARM_SECONDS)
    for rate, (_, length) in RATES.items():
        label = f"{rate:,} records/s"
        if not arena.wants(label):
            continue
        run = functools.partial(watch, rate=rate, seconds=length * arena.options.seconds)
        ours, theirs = arena.alternate(label, run)
        for name, (quantile, factor) in QUANTILES.items():
            yield Row(
                f"{label}, {quantile}",
                "ms",
                [figures[name] for figures in ours],
                [figures[name] for figures in theirs],
                times(factor),
                less_is_better=True,
            )
    yield "Ballast syncs each record on three brokers before a consumer sees it, and Kafka on none."
