"""Consumer groups: commits, rebalances, and the loss of a coordinator."""

import functools
from collections.abc import Iterator

from bench.arena import Arena
from bench.rows import Row
from bench.sides import Side
from local_cluster.cluster import kill

WARM_SECONDS = 40
WARM_RUN_SECONDS = 5

# The trials of groupgen, and a label for each figure that they print. `resume` leaves a broker
# cold, so it is the last.
TRIALS = {
    "commits": {"commits": "Offset commits"},
    "rejoin": {"rejoin": "Classic: 50 members rejoin at once"},
    "classic": {
        "classic-start": "Classic: 50 librdkafka consumers start",
        "classic-join": "Classic: one more joins",
    },
    "consumer": {
        "consumer-start": "KIP-848: 50 members start",
        "consumer-join": "KIP-848: one more joins",
    },
    "resume": {"resume": "A group resumes after `kill -9` of its coordinator"},
}

# The others mostly wait for timers, which warms nothing.
BUSY_TRIALS = ("commits", "rejoin")


def run_trial(side: Side, trial: str, seconds: float) -> dict[str, float]:
    figures = {}

    def take(line: str) -> None:
        name, value = line.split()
        figures[name] = float(value)
        if name == "coordinator":
            kill([side.cluster.node(f"broker-{figures[name]:.0f}")])

    side.watch(side.program("groupgen", f"--seconds={seconds}", trial), take)
    if "coordinator" in figures:
        side.revive()
    return figures


def measure(arena: Arena) -> Iterator[Row | str]:
    seconds = arena.options.seconds
    for side in arena.sides:
        run_trial(side, "prepare", seconds)
    arena.warm(
        lambda side: [run_trial(side, trial, WARM_RUN_SECONDS) for trial in BUSY_TRIALS],
        WARM_SECONDS,
    )
    for trial, labels in TRIALS.items():
        if not any(map(arena.wants, labels.values())):
            continue
        run = functools.partial(run_trial, trial=trial, seconds=seconds)
        ours, theirs = arena.alternate(trial, run)
        is_rate = trial == "commits"
        for name, label in labels.items():
            yield Row(
                label,
                "a second" if is_rate else "ms",
                [figures[name] for figures in ours],
                [figures[name] for figures in theirs],
                less_is_better=not is_rate,
            )
