"""The real controllers of a very large cluster, in the simulator."""

import json
import statistics
import subprocess
from collections.abc import Iterator

from bench.arena import Arena, describe, progress
from bench.rows import MEGABYTE, Row, under
from local_cluster.node import ClusterError

BROKERS = 200
PARTITIONS = 300_000

# The steps of councilsim.
STEPS = {
    "failure": "A broker's failure: decided, committed and pushed to all",
    "return": "A restarted broker is sent the whole state",
    "takeover": "A new controller takes office and updates every broker",
    "create": "All the partitions are created",
}


def run(arena: Arena) -> dict[str, float]:
    command = [str(arena.build / "bench/councilsim"), str(BROKERS), str(PARTITIONS)]
    done = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=False)
    if done.returncode != 0:
        raise ClusterError("councilsim failed")
    figures: dict[str, float] = json.loads(done.stdout)
    progress(describe(figures))
    return figures


def measure(arena: Arena) -> Iterator[Row | str]:
    arena.settle()
    runs = [run(arena) for _ in range(arena.options.rounds)]

    def median(name: str) -> float:
        return statistics.median(figures[name] for figures in runs)

    yield (
        f"{BROKERS} brokers and {PARTITIONS:,} partitions of three replicas. The broker that fails"
        f" holds {median('replicas'):,.0f}. CPU and bytes are those of all three controllers."
    )
    for name, label in STEPS.items():
        yield Row(
            label,
            "ms of CPU",
            [figures[f"{name}-cpu-ms"] for figures in runs],
            target=under(100) if name == "failure" else None,
            less_is_better=True,
            columns={
                "The active one's loop, ms": median(f"{name}-active-ms"),
                "Longest turn, ms": median(f"{name}-turn-ms"),
                "MB sent": median(f"{name}-bytes") / MEGABYTE,
            },
        )
    heaps = [figures["heap-bytes"] / MEGABYTE for figures in runs]
    yield Row("The active controller's heap", "MB", heaps, less_is_better=True)
