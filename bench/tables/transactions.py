"""Small transactions, one after another, from real producers."""

from collections.abc import Iterator, Sequence

from bench.arena import Arena
from bench.real_producers import Cell, compare
from bench.rows import Row, times
from bench.sides import Usage

TARGETS = {"librdkafka": 10, "Java": 2}
RECORDS = 2
VALUE_SIZE = 100
KAFKA_WARM_SECONDS = 80

CELLS = [
    Cell(f"{count} {client}", client, VALUE_SIZE, count, transaction_size=RECORDS)
    for client in TARGETS
    for count in (1, 16)
]


def rates(runs: Sequence[Usage]) -> list[float]:
    return [run.totals["records"] / RECORDS / run.totals["seconds"] for run in runs]


def measure(arena: Arena) -> Iterator[Row | str]:
    for cell, ours, theirs in compare(arena, CELLS, KAFKA_WARM_SECONDS):
        target = times(TARGETS[cell.client])
        yield Row(cell.label, "transactions/s", rates(ours), rates(theirs), target)
    yield "Ballast syncs every step of a transaction on three brokers, and Kafka none."
