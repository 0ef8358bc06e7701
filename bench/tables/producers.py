"""Real producers: librdkafka's and Java's."""

import itertools
from collections.abc import Iterator, Sequence

from bench.arena import Arena
from bench.costs import EXPLANATION, rate_or_cost
from bench.real_producers import CLIENTS, Cell, compare
from bench.rows import Row
from bench.workloads import DURABILITIES

SIZES = {100: "100 B", 1 << 10: "1 KiB", 10 << 10: "10 KiB", 100 << 10: "100 KiB"}
COUNTS = (1, 16)
CODECS = {"none": "plain", "lz4": "lz4", "zstd": "zstd"}

CPU_SAVING = 3
KAFKA_WARM_SECONDS = 45


def labelled(client: str, size: int, count: int, codec: str, durability: str) -> Cell:
    label = f"{count} {client}, {SIZES[size]}, {CODECS[codec]}, {durability}"
    return Cell(label, client, size, count, codec, durability)


ALL_CELLS = [
    labelled(*each) for each in itertools.product(CLIENTS, SIZES, COUNTS, CODECS, DURABILITIES)
]

# With each client: every size, and every codec with every count and with every durability.
COVERING_CELLS = [
    labelled(client, *rest)
    for client in CLIENTS
    for rest in (
        (100, 1, "lz4", "relaxed"),
        (100, 16, "none", "sync"),
        (1 << 10, 1, "none", "relaxed"),
        (1 << 10, 16, "zstd", "relaxed"),
        (10 << 10, 1, "zstd", "sync"),
        (100 << 10, 16, "lz4", "sync"),
    )
]


def measure_cells(arena: Arena, cells: Sequence[Cell]) -> Iterator[Row | str]:
    for cell, ours, theirs in compare(arena, cells, KAFKA_WARM_SECONDS):
        yield rate_or_cost(cell.label, ours, theirs, CPU_SAVING)
    yield f"MB and GB count the values before compression. {EXPLANATION}"


def measure(arena: Arena) -> Iterator[Row | str]:
    return measure_cells(arena, COVERING_CELLS)


def measure_all(arena: Arena) -> Iterator[Row | str]:
    return measure_cells(arena, ALL_CELLS)
