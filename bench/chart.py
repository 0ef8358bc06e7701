"""Ballast's and Kafka's rates as bars on a track whose length is the machine's limit, in SVG.

There is no background, and the colours lie midway, so that it reads on light and dark pages.
"""

import statistics
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from html import escape

from bench.report import ratio
from bench.rows import Row, figure

INK = "#747e8a"
OURS = "#2f81f7"
THEIRS = "#c26a0a"

NAME_WIDTH = 84
TRACK_WIDTH = 290
GAIN_WIDTH = 62
PANEL_WIDTH = NAME_WIDTH + TRACK_WIDTH + GAIN_WIDTH
BAR_HEIGHT = 16
LINE_HEIGHT = 48
TOP = 62


@dataclass(frozen=True)
class Bars:
    name: str
    row: Row
    limit: float


def text(x: float, y: float, words: str, colour: str = INK, style: str = "") -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" fill="{colour}" {style}>{escape(words)}</text>'


def box(x: float, y: float, width: float, height: float, colour: str, opacity: float = 1) -> str:
    size = f'width="{width:.1f}" height="{height}"'
    return f'<rect x="{x}" y="{y}" {size} rx="2" fill="{colour}" opacity="{opacity}"/>'


def track(x: float, y: float, width: float, height: float) -> str:
    return box(x, y, width, height, INK, opacity=0.18)


def legend() -> Iterator[str]:
    for x, name, colour in ((0, "Ballast", OURS), (90, "Kafka", THEIRS)):
        yield box(x, 4, 14, 14, colour)
        yield text(x + 20, 16, name)
    yield track(174, 4, 14, 14)
    yield text(194, 16, "The machine's limit for the same bytes")


def line(left: float, top: float, bars: Bars) -> Iterator[str]:
    rates = [statistics.median(runs) for runs in (bars.row.ballast, bars.row.kafka)]
    scale = TRACK_WIDTH / max(bars.limit, *rates)
    start, end = left + NAME_WIDTH, left + NAME_WIDTH + TRACK_WIDTH
    yield text(left, top + 13, bars.name, style='font-weight="bold"')
    yield text(left, top + 29, bars.row.unit, style='font-size="12"')
    yield track(start, top, bars.limit * scale, 2 * BAR_HEIGHT + 2)
    yield text(end - 4, top + 30, figure(bars.limit), style='text-anchor="end"')
    for y, rate, colour in zip((top, top + BAR_HEIGHT + 2), rates, (OURS, THEIRS), strict=True):
        yield box(start, y, width := max(rate * scale, 1), BAR_HEIGHT, colour)
        if width > TRACK_WIDTH / 2:
            yield text(start + width - 4, y + 13, figure(rate), "white", 'text-anchor="end"')
        else:
            yield text(start + width + 4, y + 13, figure(rate), colour)
    yield text(end + 6, top + 22, ratio(bars.row.gain), OURS, 'font-weight="bold"')


def draw(panels: Mapping[str, Sequence[Bars]]) -> str:
    """The panels stand side by side, under their headings."""
    shapes = [*legend()]
    for column, (heading, panel) in enumerate(panels.items()):
        left = column * PANEL_WIDTH
        shapes.append(text(left + NAME_WIDTH, TOP - 12, heading, style='font-weight="bold"'))
        for number, bars in enumerate(panel):
            shapes += line(left, TOP + number * LINE_HEIGHT, bars)
    width = len(panels) * PANEL_WIDTH
    height = TOP + max(map(len, panels.values())) * LINE_HEIGHT
    opening = (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}"'
        f' viewBox="0 0 {width} {height}" font-family="sans-serif" font-size="13" role="img">'
    )
    title = "<title>Produce rates of Ballast and Kafka, beside the machine's limit</title>"
    return "\n".join([opening, title, *shapes, "</svg>", ""])
