"""Runs produce workloads against Ballast and a warm Apache Kafka in turn, on this machine.

Installs and builds what it needs. Progress goes to stderr and a Markdown table to stdout.
BALLAST_BUILD=FOLDER measures that build, which must have been configured with --enable-tests.
"""

import argparse
import statistics
import time
from collections.abc import Sequence
from pathlib import Path

from bench import machine
from bench.contest import open_sides, parse_options, progress, settle
from bench.report import Report, figure
from bench.sides import Side
from bench.workloads import DURABILITIES, WORKLOADS, Case
from local_cluster.cluster import CHECKOUT
from local_cluster.command_line import exit_with

# A warm-up round has settled when it and the two before lie this close together.
SETTLED_SPREAD = 1.2
WARM_UP_LIMIT_FACTOR = 3


def warm_round(side: Side, cases: Sequence[Case], seconds: float) -> float:
    """Returns one score for all the cases, the geometric mean of their rates."""
    rates = []
    for case in cases:
        rates.append(side.run(case, seconds, []).rate)
        progress(f"warming {side.name}: {case}: {figure(rates[-1])} {case.workload.unit}")
    return statistics.geometric_mean(rates)


def warm_until_steady(side: Side, cases: Sequence[Case], seconds: float, least: float) -> str:
    """A JVM starts at a fraction of its speed. Returns a sentence on how the warm-up ended."""
    began = time.monotonic()
    scores = []
    while True:
        scores.append(warm_round(side, cases, seconds))
        elapsed = time.monotonic() - began
        last = scores[-3:]
        is_steady = len(last) == 3 and max(last) <= SETTLED_SPREAD * min(last)
        if elapsed >= least * (1 if is_steady else WARM_UP_LIMIT_FACTOR):
            shares = ", ".join(f"{score / scores[-1]:.0%}" for score in scores)
            outcome = "settled" if is_steady else "had NOT settled"
            return (
                f"{side.name} was warmed for {elapsed:.0f} s and {outcome}: its rounds ran at"
                f" {shares} of the last."
            )


def measure_round(
    sides: Sequence[Side], cases: Sequence[Case], seconds: float, report: Report
) -> None:
    for case in cases:
        for side in sides:
            settle(sides)
            run = side.run(case, seconds, [other for other in sides if other is not side])
            report.add(case, side.name, run)
            progress(
                f"{side.name:8}{case!s:24}{figure(run.rate):>8} {case.workload.unit:11}"
                f"servers {run.server_cores:.2f} cores, client {run.client_cores:.2f}"
            )


def compare(sides: Sequence[Side], folder: Path, args: argparse.Namespace) -> Report:
    cases = [
        Case(workload, durability)
        for durability in args.durability or DURABILITIES
        for workload in WORKLOADS
        if not args.workload or workload.name in args.workload
    ]
    ours, *peers = sides
    report = Report(machine.describe(), [side.name for side in sides])
    for side in sides:
        progress(f"starting {side.name}")
        report.start_seconds[side.name] = side.start(args.set if side is ours else [])
        report.idle_memory_bytes[side.name] = side.memory_bytes()

    warm_seconds = min(args.seconds, 2)
    for peer in peers:
        report.warm_up = warm_until_steady(peer, cases, warm_seconds, args.warm)
        progress(report.warm_up)
    # The first pass over fresh memory is slow for any program.
    warm_round(ours, cases, warm_seconds / 2)

    for number in range(1, args.rounds + 1):
        settle(sides)
        report.disk_rates.append(machine.synced_disk_rate(folder, warm_seconds / 2))
        progress(f"round {number} of {args.rounds}; disk {figure(report.disk_rates[-1])} MB/s")
        measure_round(sides if number % 2 else sides[::-1], cases, args.seconds, report)
    return report


def parse(arguments: list[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="bench/run", description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    add = parser.add_argument
    names = [workload.name for workload in WORKLOADS]
    add("--workload", action="append", choices=names, help="repeatable; default: all")
    add("--durability", action="append", choices=DURABILITIES, help="default: both")
    add(
        "--json", type=Path, default=CHECKOUT / "build/bench.json", help="default: build/bench.json"
    )
    return parse_options(parser, arguments)


def main(arguments: list[str]) -> int:
    args = parse(arguments)
    with open_sides(args) as (sides, folder):
        report = compare(sides, folder, args)

    print(report.markdown(), flush=True)
    args.json.parent.mkdir(parents=True, exist_ok=True)
    args.json.write_text(report.json())
    progress(f"every run's figures are in {args.json}")
    return 0


if __name__ == "__main__":
    exit_with(main)
