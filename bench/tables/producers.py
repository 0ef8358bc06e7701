"""Real producers: librdkafka's and Java's."""

import contextlib
import dataclasses
import functools
import itertools
import os
import subprocess
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from bench.arena import WARM_SECONDS as FULL_WARM_SECONDS
from bench.arena import Arena
from bench.corpus import write_corpus
from bench.costs import EXPLANATION, rate_or_cost
from bench.rows import Row
from bench.sides import Side, Usage, cpu_seconds
from bench.workloads import DURABILITIES
from local_cluster.cluster import CHECKOUT, run_installer
from local_cluster.node import ClusterError

CLIENTS = ("librdkafka", "Java")
SIZES = {100: "100 B", 1 << 10: "1 KiB", 10 << 10: "10 KiB", 100 << 10: "100 KiB"}
COUNTS = (1, 16)
CODECS = {"none": "plain", "lz4": "lz4", "zstd": "zstd"}

CPU_SAVING = 3
RUN_LENGTH = 2 / 3  # Of --seconds.
KAFKA_WARM_SECONDS = 45
JAVA_WARM_SECONDS = 25
WARM_RUN_SECONDS = 1.5


@dataclass(frozen=True)
class Cell:
    client: str
    size: int
    count: int
    codec: str
    durability: str

    def __str__(self) -> str:
        who = f"{self.count} {self.client}"
        return f"{who}, {SIZES[self.size]}, {CODECS[self.codec]}, {self.durability}"


ALL_CELLS = [
    Cell(*each) for each in itertools.product(CLIENTS, SIZES, COUNTS, CODECS, DURABILITIES)
]

# With each client: every size, and every codec with every count and with every durability.
COVERING_CELLS = [
    Cell(client, *rest)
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


@dataclass(frozen=True)
class JavaHost:
    pid: int
    port: int


@contextlib.contextmanager
def java_host(folder: Path) -> Iterator[JavaHost]:
    """Compiles and starts bench/clients/ProducerHost.java."""
    kafka = run_installer("kafka/install")
    source = CHECKOUT / "bench/clients/ProducerHost.java"
    if subprocess.call(["javac", "-proc:none", "-cp", kafka / "libs/*", "-d", folder, source]) != 0:
        raise ClusterError(f"{source.name} did not compile")
    options = "-Xms1G -Xmx1G -XX:+UseParallelGC -Dorg.slf4j.simpleLogger.defaultLogLevel=error"
    with subprocess.Popen(
        [kafka / "bin/kafka-run-class.sh", source.stem],
        env={**os.environ, "CLASSPATH": str(folder), "KAFKA_OPTS": options},
        stdout=subprocess.PIPE,
    ) as jvm:
        try:
            assert jvm.stdout
            if not (port := jvm.stdout.readline()):
                raise ClusterError(f"{source.stem} did not start")
            yield JavaHost(jvm.pid, int(port))
        finally:
            jvm.kill()


def produce(side: Side, cell: Cell, seconds: float, corpus: Path, host: JavaHost | None) -> Usage:
    arguments = [f"--seconds={seconds}", *side.durability(cell.durability)]
    arguments += [str(cell.count), str(cell.size), cell.codec, str(corpus)]
    if host is None:
        usage = side.watch(side.program("producers", *arguments))
    else:
        used = []  # As the measured part begins, and as it ends.
        command = side.program("producers", *arguments, str(host.port))
        usage = side.watch(command, lambda _: used.append(cpu_seconds(host.pid)))
        usage = dataclasses.replace(usage, client_cpu_seconds=used[1] - used[0])
    side.await_deletion()
    return usage


def measure_client(
    arena: Arena, cells: Sequence[Cell], corpus: Path, host: JavaHost | None
) -> Iterator[Row]:
    run = functools.partial(produce, corpus=corpus, host=host)
    turns = itertools.cycle(cells)

    def run_next(side: Side) -> Usage:
        return run(side, next(turns), WARM_RUN_SECONDS)

    if host:
        seconds = JAVA_WARM_SECONDS * arena.options.warm / FULL_WARM_SECONDS
        deadline = time.monotonic() + seconds
        while time.monotonic() < deadline:
            run_next(arena.ours)
    arena.warm(run_next, KAFKA_WARM_SECONDS / len(CLIENTS))

    for cell in cells:
        timed = functools.partial(run, cell=cell, seconds=RUN_LENGTH * arena.options.seconds)
        yield rate_or_cost(str(cell), *arena.alternate(str(cell), timed), CPU_SAVING)


def measure_cells(arena: Arena, cells: Sequence[Cell]) -> Iterator[Row | str]:
    corpus = arena.folder / "corpus"
    write_corpus(corpus)
    for client in CLIENTS:
        wanted = [cell for cell in cells if cell.client == client and arena.wants(str(cell))]
        if wanted:
            with java_host(arena.folder) if client == "Java" else contextlib.nullcontext() as host:
                yield from measure_client(arena, wanted, corpus, host)
    yield f"MB and GB count the values before compression. {EXPLANATION}"


def measure(arena: Arena) -> Iterator[Row | str]:
    return measure_cells(arena, COVERING_CELLS)


def measure_all(arena: Arena) -> Iterator[Row | str]:
    return measure_cells(arena, ALL_CELLS)
