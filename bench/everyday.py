"""Measures consumer groups and compaction on Ballast and a warm Apache Kafka, on this machine.

Installs and builds what it needs. Progress goes to stderr and a Markdown table to stdout.
BALLAST_BUILD=FOLDER measures that build, which must have been configured with --enable-tests.
"""

import argparse
import statistics
import subprocess
import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from bench import compaction, machine
from bench.contest import open_sides, parse_options, progress, settle
from bench.report import figure, table_row
from bench.sides import Side
from local_cluster.cluster import kill
from local_cluster.command_line import exit_with
from local_cluster.node import ClusterError


@dataclass(frozen=True)
class Measure:
    title: str
    is_rate: bool = False


MEASURES = {
    "commits": Measure("Offset commits a second", is_rate=True),
    "rejoin": Measure("Classic: 50 members rejoin at once, ms"),
    "classic-start": Measure("Classic: 50 librdkafka consumers start, ms"),
    "classic-join": Measure("Classic: one more joins, ms"),
    "consumer-start": Measure("KIP-848: 50 members start, ms"),
    "consumer-join": Measure("KIP-848: one more joins, ms"),
    "resume": Measure("A group resumes after `kill -9` of its coordinator, ms"),
    "compact-100": Measure("Compaction of 100 B values, MB/s", is_rate=True),
    "compact-lz4": Measure("The same with lz4, MB/s", is_rate=True),
    "compact-1k": Measure("Compaction of 1,000 B values, MB/s", is_rate=True),
}

COMPACTIONS = {
    "compact-100": compaction.Shape(),
    "compact-lz4": compaction.Shape(codec="lz4"),
    "compact-1k": compaction.Shape(value_bytes=1000, records=400_000, keys=40_000),
}

# These keep a JVM busy, so they also warm it.
BUSY_TRIALS = ("commits", "rejoin", *COMPACTIONS)
WAITING_TRIALS = ("classic", "consumer")

# It leaves a broker cold, so it comes after all the others.
LAST_TRIAL = "resume"

TRIALS = (*BUSY_TRIALS, *WAITING_TRIALS, LAST_TRIAL)

Figures = dict[str, dict[str, list[float]]]  # By measure and side.


def run_trial(side: Side, trial: str, seconds: float) -> Iterator[tuple[str, float]]:
    if trial in COMPACTIONS:
        yield trial, compaction.measure(side, COMPACTIONS[trial])
        return
    cluster = side.cluster
    command = [str(side.build / "bench/groupgen"), f"--port={cluster.plan.port}"]
    victims = []
    with subprocess.Popen(
        [*command, f"--seconds={seconds}", trial], stdout=subprocess.PIPE, text=True
    ) as process:
        assert process.stdout
        for line in process.stdout:
            name, value = line.split()
            if name == "coordinator":
                victims.append(cluster.node(f"broker-{float(value):.0f}"))
                kill(victims)
            else:
                yield name, float(value)
    if process.returncode != 0:
        raise ClusterError(f"{side.name} failed on {trial}")
    if victims:
        cluster.start(victims)
        cluster.await_serving()


def warm(side: Side, trials: Sequence[str], seconds: float) -> None:
    deadline = time.monotonic() + seconds
    while trials and time.monotonic() < deadline:
        for trial in trials:
            for name, value in run_trial(side, trial, min(seconds, 10)):
                progress(f"warming {side.name}: {name}: {figure(value)}")


def measure(sides: Sequence[Side], args: argparse.Namespace) -> Figures:
    trials = [trial for trial in TRIALS if not args.trial or trial in args.trial]
    for side in sides:
        is_ours = side is sides[0]
        progress(f"starting {side.name}")
        side.start([*compaction.BROKER_SETTINGS, *(args.set if is_ours else [])])
        list(run_trial(side, "prepare", args.seconds))
        busy = [trial for trial in trials if trial in BUSY_TRIALS]
        warm(side, busy, args.seconds if is_ours else args.warm)

    figures: Figures = defaultdict(lambda: defaultdict(list))
    for trial in trials:
        for number in range(args.rounds):
            for side in sides[::-1] if number % 2 else sides:
                settle(sides)
                for name, value in run_trial(side, trial, args.seconds):
                    figures[name][side.name].append(value)
                    progress(f"{side.name:8}{name:16}{figure(value):>8}")
    return figures


def markdown(figures: Figures, names: Sequence[str]) -> str:
    heading = ["", *names, *(["Gain"] if len(names) > 1 else [])]
    lines = [machine.describe(), "", table_row(heading), f"|---|{'--:|' * (len(heading) - 1)}"]
    for name, by_side in figures.items():
        cells = [
            f"{figure(statistics.median(runs))} ({figure(min(runs))}-{figure(max(runs))})"
            for runs in (by_side[side] for side in names)
        ]
        ours, *peers = (statistics.median(by_side[side]) for side in names)
        gains = [ours / peer if MEASURES[name].is_rate else peer / ours for peer in peers]
        lines.append(table_row([MEASURES[name].title, *cells, *(f"{g:.1f}x" for g in gains)]))
    return "\n".join(lines)


def main(arguments: list[str]) -> int:
    parser = argparse.ArgumentParser(
        prog="bench/everyday",
        description=__doc__,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("--trial", action="append", choices=TRIALS, help="repeatable; default: all")
    args = parse_options(parser, arguments)
    with open_sides(args) as (sides, _):
        figures = measure(sides, args)
    print(markdown(figures, [side.name for side in sides]))
    return 0


if __name__ == "__main__":
    exit_with(main)
