"""Runs librdkafka's and Java's producers, through bench/clients/producers.c."""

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
from bench.sides import Side, Usage, cpu_seconds
from local_cluster.cluster import CHECKOUT, run_installer
from local_cluster.node import ClusterError

CLIENTS = ("librdkafka", "Java")

RUN_LENGTH = 2 / 3  # Of --seconds.
JAVA_WARM_SECONDS = 25
WARM_RUN_SECONDS = 1.5


@dataclass(frozen=True)
class Cell:
    label: str
    client: str
    size: int
    count: int
    codec: str = "none"
    durability: str | None = None  # Or each side's default.
    transaction_size: int = 0


Comparison = tuple[Cell, list[Usage], list[Usage]]  # Ballast's runs, and Kafka's.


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
    arguments = [f"--seconds={seconds}"]
    arguments += side.durability(cell.durability) if cell.durability else []
    arguments += map(str, (cell.count, cell.size, cell.transaction_size, cell.codec, corpus))
    if host is None:
        usage = side.watch(side.program("producers", *arguments))
    else:
        used = []  # As the measured part begins, and as it ends.
        command = side.program("producers", *arguments, str(host.port))
        usage = side.watch(command, lambda _: used.append(cpu_seconds(host.pid)))
        usage = dataclasses.replace(usage, client_cpu_seconds=used[1] - used[0])
    side.await_deletion()
    return usage


def compare_client(
    arena: Arena, cells: Sequence[Cell], host: JavaHost | None, kafka_warm_seconds: float
) -> Iterator[Comparison]:
    run = functools.partial(produce, corpus=arena.folder / "corpus", host=host)
    turns = itertools.cycle(cells)

    def run_next(side: Side) -> Usage:
        return run(side, next(turns), WARM_RUN_SECONDS)

    if host:
        seconds = JAVA_WARM_SECONDS * arena.options.warm / FULL_WARM_SECONDS
        deadline = time.monotonic() + seconds
        while time.monotonic() < deadline:
            run_next(arena.ours)
    arena.warm(run_next, kafka_warm_seconds)

    for cell in cells:
        timed = functools.partial(run, cell=cell, seconds=RUN_LENGTH * arena.options.seconds)
        yield cell, *arena.alternate(cell.label, timed)


def compare(arena: Arena, cells: Sequence[Cell], kafka_warm_seconds: float) -> Iterator[Comparison]:
    """Runs the cells that `--only` allows. Kafka's warm-up is shared out between the clients."""
    write_corpus(arena.folder / "corpus")
    for client in CLIENTS:
        if wanted := [cell for cell in cells if cell.client == client and arena.wants(cell.label)]:
            with java_host(arena.folder) if client == "Java" else contextlib.nullcontext() as host:
                yield from compare_client(arena, wanted, host, kafka_warm_seconds / len(CLIENTS))
