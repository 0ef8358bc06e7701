"""What a table yields: rows of figures, each with its target."""

import statistics
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

MEGABYTE = 1_000_000


def figure(value: float) -> str:
    """Three significant digits, or all of those before the point."""
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"


def median(runs: Sequence[float]) -> float | None:
    return statistics.median(runs) if runs else None


@dataclass(frozen=True)
class Target:
    """`judge` gives None if it lacks a figure, as it does when Kafka is left out.

    `a | b` is met by either, and its verdict says so if only `b` is.
    """

    text: str
    judge: Callable[["Row"], bool | None]
    first: "Target | None" = None  # Of two.

    def __or__(self, other: "Target") -> "Target":
        def judge_either(row: Row) -> bool | None:
            verdicts = [self.judge(row), other.judge(row)]
            return True if True in verdicts else None if None in verdicts else False

        return Target(f"{self.text}, or {other.text}", judge_either, self)


@dataclass(frozen=True)
class Row:
    """Holds every run's figure. Their medians are shown and judged."""

    label: str
    unit: str
    ballast: Sequence[float]
    kafka: Sequence[float] = ()
    target: Target | None = None
    less_is_better: bool = False
    columns: Mapping[str, float | str] = field(default_factory=dict)  # Further ones, by heading.

    @property
    def gain(self) -> float | None:
        """How many times better Ballast is."""
        ours, theirs = median(self.ballast), median(self.kafka)
        if ours is None or theirs is None:
            return None
        more, less = (theirs, ours) if self.less_is_better else (ours, theirs)
        return more / less if less else None

    @property
    def is_met(self) -> bool | None:
        return self.target.judge(self) if self.target else None


@dataclass(frozen=True)
class Gains:
    """A grid that shows only each row's gain and verdict. The keys are its line and its column."""

    lines: Mapping[str, Mapping[str, Row]]


Part = Row | Gains | str  # A text is a paragraph of Markdown.


def times(factor: float) -> Target:
    """Ballast is at least this many times better than Kafka."""
    return Target(f"{factor:g}x", lambda row: None if row.gain is None else row.gain >= factor)


def under(limit: float) -> Target:
    return Target(f"under {figure(limit)}", lambda row: statistics.median(row.ballast) < limit)


def at_most(limit: float, text: str) -> Target:
    return Target(text, lambda row: statistics.median(row.ballast) <= limit)


def at_least(limit: float, text: str = "") -> Target:
    return Target(
        text or f"at least {figure(limit)}", lambda row: statistics.median(row.ballast) >= limit
    )


def judged(text: str, is_met: bool | None) -> Target:
    """A target that the table has judged by other figures than the row's."""
    return Target(text, lambda _: is_met)
