"""The five produce workloads, with and without syncs, and the memory that they take."""

import functools
import itertools
import statistics
import time
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from bench import chart, limits
from bench.arena import Arena
from bench.rows import MEGABYTE, Gains, Part, Row, Target, figure, median, times, under
from bench.sides import Side, Usage
from bench.workloads import DURABILITIES, WORKLOADS, Workload

# Ballast's durability, and Kafka's.
MATCHES = {
    "Neither syncs": ("relaxed", "relaxed"),
    "Both sync": ("sync", "sync"),
    "Ballast's default (synced) against Kafka's (not)": ("sync", "relaxed"),
}
TARGETS = {
    "bulk": (2.5, 3, 2),
    "typical": (3, 10, 2),
    "single": (5, 10, 2),
    "small": (5, 10, 3),
    "wide": (10, 30, 10),
}
MEMORY_TARGET = 20
IDLE_BROKER_MEGABYTES = 15

# In runs' lengths. By default that is 45 s, and a broker gives its memory back within 40.
REST = 15


@dataclass(frozen=True)
class Case:
    """Every run of one workload with one durability."""

    workload: Workload
    durability: str
    ours: Sequence[Usage]
    theirs: Sequence[Usage]
    limit: float = 0  # The machine's, where it is known.

    def rates(self, runs: Sequence[Usage]) -> list[float]:
        return [self.workload.rate(run.totals) for run in runs]

    def row(self, target: Target | None = None) -> Row:
        rates = self.rates(self.ours)
        columns = limits.columns(rates, self.limit) if self.limit else {}
        for name, runs in (("Ballast", self.ours), ("Kafka", self.theirs)):
            if runs:
                columns[f"{name} cores"] = statistics.median(run.server_cores for run in runs)
        label = f"{self.workload.name}, {self.durability}"
        return Row(
            label, self.workload.unit, rates, self.rates(self.theirs), target, columns=columns
        )


def wanted_cases(arena: Arena, workloads: Sequence[Workload]) -> Iterator[tuple[Workload, str]]:
    for workload, durability in itertools.product(workloads, DURABILITIES):
        if arena.wants(f"{workload.name}, {durability}"):
            yield workload, durability


def run_case(arena: Arena, sides: Sequence[Side], workload: Workload, durability: str) -> Case:
    seconds = arena.options.seconds
    # The first pass over fresh memory is slow for any program.
    workload.run(sides[0], durability, seconds * limits.RUN_SHARE)
    run = functools.partial(workload.run, durability=durability, seconds=seconds)
    ours, theirs = arena.alternate(f"{workload.name}, {durability}", run, sides)
    return Case(workload, durability, ours, theirs)


def gains(cases: Mapping[tuple[str, str], Case], disk: float) -> Gains:
    lines: dict[str, dict[str, Row]] = {}
    for name, factors in TARGETS.items():
        for (heading, durabilities), factor in zip(MATCHES.items(), factors, strict=True):
            ours, theirs = (cases.get((name, each)) for each in durabilities)
            if ours and theirs:
                workload, is_synced = ours.workload, ours.durability == "sync"
                lines.setdefault(name, {})[heading] = Row(
                    f"{name}: {heading}",
                    workload.unit,
                    ours.rates(ours.ours),
                    theirs.rates(theirs.theirs),
                    limits.synced_target(factor, workload, disk) if is_synced else times(factor),
                )
    return Gains(lines)


def peak_megabytes(runs_by_case: Sequence[Sequence[Usage]]) -> list[float]:
    """The runs of the case that leaves the most memory in use."""
    figures = [[run.memory_bytes / MEGABYTE for run in runs] for runs in runs_by_case]
    return max(figures, key=lambda runs: median(runs) or 0)


def largest_broker(side: Side, memory_by_node: Mapping[str, int]) -> list[float]:
    return [max(memory_by_node[node.name] for node in side.cluster.with_role("broker")) / MEGABYTE]


def memory_rows(arena: Arena, cases: Sequence[Case]) -> Iterator[Row]:
    def row(label: str, ours: Sequence[float], theirs: Sequence[float] = ()) -> Row:
        return Row(label, "MB", ours, theirs, under(IDLE_BROKER_MEGABYTES), less_is_better=True)

    yield Row(
        "The whole cluster after its most demanding load",
        "MB",
        peak_megabytes([case.ours for case in cases]),
        peak_megabytes([case.theirs for case in cases]),
        times(MEMORY_TARGET),
        less_is_better=True,
    )
    sides = arena.sides
    yield row("An idle broker, new", *(largest_broker(s, s.idle_memory_bytes) for s in sides))
    time.sleep(rest := REST * arena.options.seconds)
    yield row(
        f"An idle broker, {rest:.0f} s after the load",
        *(largest_broker(side, side.memory_by_node()) for side in sides),
    )


def measure(arena: Arena) -> Iterator[Part]:
    sides = arena.sides
    cases, disk_rates = {}, []
    for workload, durability in wanted_cases(arena, WORKLOADS):
        case = run_case(arena, sides, workload, durability)
        case = replace(case, limit=limits.bare_rate(arena, workload, durability))
        cases[workload.name, durability] = case
        disk_rates.append(limits.disk_rate(arena))
        yield case.row()
    if not cases:
        return

    disk = statistics.median(disk_rates)
    yield limits.explain_disk(disk)
    if len(sides) > 1:
        yield gains(cases, disk)
        panels = {
            heading: [
                chart.Bars(case.workload.name, case.row(), case.limit)
                for case in cases.values()
                if case.durability == ours
            ]
            for heading, (ours, theirs) in MATCHES.items()
            if ours == theirs
        }
        (arena.options.out / "produce.svg").write_text(chart.draw(panels))
    yield from memory_rows(arena, list(cases.values()))
    starts = [f"{s.name} served {figure(s.start_seconds)} s after a cold start." for s in sides]
    yield " ".join([*starts, arena.warm_up]).strip()
