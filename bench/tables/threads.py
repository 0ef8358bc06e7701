"""One broker on two cores against one, and the share of its work that stays on its loop."""

import contextlib
import dataclasses
import os
import statistics
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from bench.arena import Arena, progress
from bench.corpus import write_corpus
from bench.rows import MEGABYTE, Row, figure
from bench.sides import BALLAST, Side
from bench.workloads import WORKLOADS

LARGE_MACHINE_CORES = 16
RUN_LENGTH = 1 / 2  # Of --seconds.
LEAD_MB = 32

# As on a machine where the loop is the limit, which this one's disk or client may hide.
ALWAYS_BUSY = "network.handover.load.percent=1"

WRITES = dataclasses.replace(WORKLOADS[0], connections=8)


@dataclass(frozen=True)
class Case:
    label: str
    codec: str = "none"
    consumers: int = 0
    is_over_tls: bool = False


PLAIN, SEALED = Case("plain"), Case("plain, over TLS", is_over_tls=True)
CASES = (
    Case("gzip", "gzip"),
    Case("zstd", "zstd"),
    Case("lz4", "lz4"),
    PLAIN,
    SEALED,
    Case("plain, read by 10 consumers", consumers=10),
)


@dataclass(frozen=True)
class Run:
    rate: float  # In MB/s, before compression.
    cores: float  # The broker's.
    loop_cores: float


def loop_cpu_seconds(pid: int) -> float:
    """The loop is the process's first thread."""
    return int(Path(f"/proc/{pid}/task/{pid}/schedstat").read_text().split()[0]) / 1e9


@contextlib.contextmanager
def lone_broker(arena: Arena, cores: Sequence[int], settings: Sequence[str] = ()) -> Iterator[Side]:
    """Its nodes inherit their cores from this process, and count them as they start."""
    own_cores = os.sched_getaffinity(0)
    with contextlib.ExitStack() as stack:
        os.sched_setaffinity(0, cores)
        try:
            side = stack.enter_context(
                arena.cluster(BALLAST, settings, brokers=1, controllers=1, is_secured=True)
            )
        finally:
            os.sched_setaffinity(0, own_cores)
        yield side


def run(arena: Arena, side: Side, case: Case, corpus: Path) -> Run:
    brokers = side.cluster.with_role("broker")
    pid = side.processes(brokers)[0].pid
    arguments = ["--alone", f"--seconds={arena.options.seconds * RUN_LENGTH}"]
    arguments += ["--set=min.insync.replicas=1", *side.durability("relaxed")]
    arguments += [str(case.consumers), str(LEAD_MB)] if case.consumers else []
    arguments += dataclasses.replace(WRITES, is_over_tls=case.is_over_tls).arguments(side)
    arguments += [f"corpus={corpus}", f"codec={case.codec}"]

    samples = []  # As the measured part begins, and as it ends.
    arena.settle()
    usage = side.watch(
        side.program("tail" if case.consumers else "loadgen", *arguments),
        lambda _: samples.append((side.cpu_seconds(brokers), loop_cpu_seconds(pid))),
    )
    side.await_deletion()
    cores, loop_cores = ((end - start) / usage.seconds for start, end in zip(*samples, strict=True))
    return Run(usage.totals["bytes"] / MEGABYTE / usage.totals["seconds"], cores, loop_cores)


def row_of(case: Case, one: Sequence[Run], two: Sequence[Run], busy: Run) -> Row:
    rates = [each.rate for each in two]
    one_rate = statistics.median(each.rate for each in one)
    share = busy.loop_cores / busy.cores
    usable_cores = min(1 / share, LARGE_MACHINE_CORES)
    columns: dict[str, float | str] = {
        "On one core": one_rate,
        "Two against one": f"{figure(statistics.median(rates) / one_rate)}x",
        "Cores used of two": statistics.median(each.cores for each in two),
        "On the loop": f"{share:.0%}",
        "Cores usable of 16": usable_cores,
        "Bound there, MB/s": busy.rate / busy.cores * usable_cores,
    }
    return Row(case.label, "MB/s", rates, columns=columns)


def explain_tls(plain: Run, sealed: Run) -> str:
    added = sealed.cores / sealed.rate - plain.cores / plain.rate
    on_loop = sealed.loop_cores / sealed.rate - plain.loop_cores / plain.rate
    return (
        f"TLS adds {figure(1000 * added)} ms of CPU time for each MB, and"
        f" {1 - on_loop / added:.0%} of that is on other threads than the loop."
    )


def measure(arena: Arena) -> Iterator[Row | str]:
    cores = sorted(os.sched_getaffinity(0))[:2]
    if len(cores) < 2:
        yield "This table needs two cores."
        return
    cases = [case for case in CASES if arena.wants(case.label)]
    corpus = arena.folder / "corpus"
    write_corpus(corpus)
    with lone_broker(arena, cores, [ALWAYS_BUSY]) as side:
        busy = {case: run(arena, side, case, corpus) for case in cases}
    with lone_broker(arena, cores[:1]) as on_one, lone_broker(arena, cores) as on_two:
        for case in cases:
            runs: dict[Side, list[Run]] = {on_one: [], on_two: []}
            for number in range(arena.options.rounds):
                for side in (on_two, on_one) if number % 2 else (on_one, on_two):
                    runs[side].append(run(arena, side, case, corpus))
                    progress(f"{case.label}, {1 + (side is on_two)} of 2 cores: {runs[side][-1]}")
            yield row_of(case, runs[on_one], runs[on_two], busy[case])
    yield (
        "One broker with one replica, on two cores. MB/s counts values before compression. The"
        " loop's share of the broker's CPU time bounds the cores that it can use, and the last"
        " column is those cores at the CPU time per byte measured here: a bound, not a measurement."
    )
    if PLAIN in busy and SEALED in busy:
        yield explain_tls(busy[PLAIN], busy[SEALED])
