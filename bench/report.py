"""A table's results, as Markdown for people and as JSON for programs."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from bench.rows import Gains, Part, Row, figure, median

VERDICTS = {True: "met", False: "**missed**", None: ""}
WORDED_COLUMNS = ("", "Target", "Verdict")


def cell(value: float | str | None) -> str:
    return value if isinstance(value, str) else "" if value is None else figure(value)


def ratio(gain: float | None) -> str:
    return "" if gain is None else f"{figure(gain)}x"


def grid(lines: Sequence[Mapping[str, str]]) -> str:
    """Each line maps headings to cells. A column that is empty throughout is left out."""
    headings = dict.fromkeys(heading for line in lines for heading in line)
    shown = [each for each in headings if any(line.get(each) for line in lines)]
    rule = ["---" if each in WORDED_COLUMNS else "--:" for each in shown]
    body = [[line.get(each, "") for each in shown] for line in lines]
    return "\n".join(f"| {' | '.join(cells)} |" for cells in (shown, rule, *body))


def verdict(row: Row) -> str:
    first = row.target.first if row.target else None
    is_fallback = row.is_met and first is not None and first.judge(row) is False
    return "met by the second" if is_fallback else VERDICTS[row.is_met]


def cells_of(row: Row) -> dict[str, str]:
    return {
        "": f"{row.label}, {row.unit}" if row.unit else row.label,
        "Ballast": cell(median(row.ballast)),
        "Kafka": cell(median(row.kafka)),
        "Gain": ratio(row.gain),
        "Target": row.target.text if row.target else "",
        "Verdict": verdict(row),
        **{heading: cell(value) for heading, value in row.columns.items()},
    }


def gains_grid(gains: Gains) -> str:
    def sum_up(row: Row) -> str:
        return "{Gain} ({Target}: {Verdict})".format_map(cells_of(row))

    return grid(
        [
            {"": name, **{heading: sum_up(row) for heading, row in line.items()}}
            for name, line in gains.lines.items()
        ]
    )


def record_of(row: Row) -> dict[str, object]:
    target = row.target.text if row.target else None
    return {**vars(row), "target": target, "gain": row.gain, "is_met": row.is_met}


@dataclass
class Report:
    name: str
    title: str
    machine: str
    parts: list[Part] = field(default_factory=list)
    failure: str = ""
    seconds: float = 0

    @property
    def rows(self) -> list[Row]:
        rows = []
        for part in self.parts:
            if isinstance(part, Row):
                rows.append(part)
            elif isinstance(part, Gains):
                rows += [row for line in part.lines.values() for row in line.values()]
        return rows

    def markdown(self) -> str:
        """Rows that follow each other share a grid, and each text is a paragraph."""
        blocks: list[list[dict[str, str]] | str] = [f"## {self.title}"]
        for part in self.parts:
            if isinstance(part, str):
                blocks.append(part)
            elif isinstance(part, Gains):
                blocks.append(gains_grid(part))
            elif isinstance(blocks[-1], list):
                blocks[-1].append(cells_of(part))
            else:
                blocks.append([cells_of(part)])
        if self.failure:
            blocks.append(f"**This table failed:** {self.failure}")
        blocks.append(f"`bench/run --table {self.name}`: {self.seconds:.0f} s on {self.machine}.")
        return "\n\n".join(each if isinstance(each, str) else grid(each) for each in blocks) + "\n"

    def summary(self) -> str:
        verdicts = [row.is_met for row in self.rows]
        counts = f"{verdicts.count(True)} met, {verdicts.count(False)} missed"
        return f"{self.name:12}{self.seconds:5.0f} s  {counts}{', FAILED' if self.failure else ''}"

    def save(self, folder: Path) -> None:
        record = {name: value for name, value in vars(self).items() if name != "parts"}
        record["rows"] = [record_of(row) for row in self.rows]
        record["notes"] = [part for part in self.parts if isinstance(part, str)]
        (folder / f"{self.name}.json").write_text(json.dumps(record, indent=2) + "\n")
        (folder / f"{self.name}.md").write_text(self.markdown())
