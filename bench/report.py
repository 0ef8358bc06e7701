"""The benchmark's figures, as Markdown for people and as JSON for programs."""

import json
import statistics
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field

from bench.workloads import MEGABYTE, Case, Run


def figure(value: float) -> str:
    """Three significant digits, or all of those before the point."""
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def table_row(cells: Sequence[str]) -> str:
    return f"| {' | '.join(cells)} |"


@dataclass
class Report:
    machine: str
    sides: list[str]  # Ours first.
    start_seconds: dict[str, float] = field(default_factory=dict)
    idle_memory_bytes: dict[str, int] = field(default_factory=dict)
    warm_up: str = ""
    disk_rates: list[float] = field(default_factory=list)
    runs: dict[Case, dict[str, list[Run]]] = field(default_factory=dict)

    def add(self, case: Case, side: str, run: Run) -> None:
        self.runs.setdefault(case, {}).setdefault(side, []).append(run)

    def _medians(self, case: Case, name: str) -> list[float]:
        runs = self.runs[case]
        return [statistics.median(getattr(run, name) for run in runs[side]) for side in self.sides]

    def _columns(self, case: Case) -> dict[str, str]:
        rates = self._medians(case, "rate")
        memories = self._medians(case, "memory_bytes")
        columns = {
            "Workload": f"{case.workload.name}, {case.workload.unit}",
            "Durability": case.durability,
        }
        columns |= {side: figure(rate) for side, rate in zip(self.sides, rates, strict=True)}
        if len(self.sides) > 1:
            columns["Ratio"] = f"{rates[0] / rates[1]:.1f}x"
        for side, cores in zip(self.sides, self._medians(case, "server_cores"), strict=True):
            columns[f"{side} cores"] = f"{cores:.2f}"
        for side, memory in zip(self.sides, memories, strict=True):
            columns[f"{side} MB"] = figure(memory / MEGABYTE)
        if len(self.sides) > 1:
            columns["Memory ratio"] = f"1/{memories[1] / memories[0]:.1f}"
        return columns

    def markdown(self) -> str:
        rows = [self._columns(case) for case in self.runs]
        lines = [table_row(list(rows[0])), "|---|---|" + "--:|" * (len(rows[0]) - 2)]
        lines += [table_row(list(row.values())) for row in rows]
        lines += [
            "",
            f"- Medians of {len(self.disk_rates)} on {self.machine}. Three brokers, replication"
            " factor 3, `min.insync.replicas=2`, acks=all.",
            "- Cores and MB are the servers' CPU during a run and their `RssAnon` after it.",
            f"- The disk takes synced 1 MiB appends at {figure(statistics.median(self.disk_rates))}"
            " MB/s, which the three replicas share.",
        ]
        lines += [
            f"- {side} served {self.start_seconds[side]:.2f} s after a cold start, in"
            f" {figure(self.idle_memory_bytes[side] / MEGABYTE)} MB."
            for side in self.sides
        ]
        if self.warm_up:
            lines.append(f"- {self.warm_up}")
        return "\n".join(lines)

    def json(self) -> str:
        figures = {name: value for name, value in vars(self).items() if name != "runs"}
        figures["runs"] = [
            {**asdict(case), "side": side, **asdict(run)}
            for case, sides in self.runs.items()
            for side, runs in sides.items()
            for run in runs
        ]
        return json.dumps(figures, indent=2) + "\n"
