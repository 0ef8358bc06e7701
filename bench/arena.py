"""What a table is given: the options, the clusters, and a fair way to take turns on them."""

import contextlib
import os
import statistics
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TypeVar

from bench import security
from bench.rows import MEGABYTE, figure
from bench.sides import BALLAST, KAFKA, Side, System, Usage
from bench.workloads import DURABILITIES, WORKLOADS, Workload
from local_cluster.cluster import run_installer
from local_cluster.node import ClusterError, wait_until
from local_cluster.plan import PORT_SPAN, Plan

Result = TypeVar("Result")

MAX_CLUSTERS = 4

QUIET_CORES = 0.15
QUIET_WINDOW_SECONDS = 0.25
QUIET_LIMIT_SECONDS = 10

WARM_SECONDS = 180
WARM_RUN_SECONDS = 2
WARM_LIMIT_FACTOR = 3
# The warm-up has settled when three rounds in a row lie this close together.
SETTLED_SPREAD = 1.2

# Or each compaction would wait up to 15 s for the cleaner to look.
SHARED_SETTINGS = ("log.cleaner.backoff.ms=200",)

BEGAN = time.monotonic()


def progress(text: str) -> None:
    minutes, seconds = divmod(int(time.monotonic() - BEGAN), 60)
    print(f"[{minutes:2}:{seconds:02}] {text}", file=sys.stderr, flush=True)


def describe(result: object) -> str:
    if isinstance(result, Usage):
        cores = {"server cores": result.server_cores, "client cores": result.client_cores}
        result = {**result.totals, **cores, "MB": result.memory_bytes / MEGABYTE}
    if isinstance(result, dict):
        return ", ".join(f"{name} {describe(value)}" for name, value in result.items())
    return figure(result) if isinstance(result, float | int) else str(result)


@dataclass(frozen=True)
class Options:
    """docs/benchmark.md explains them."""

    ballast_only: bool
    seconds: float
    rounds: int
    warm: float
    only: Sequence[str]
    settings: Sequence[str]
    port: int
    out: Path


class Arena:
    """Starts nothing until a table asks for it. `close` ends whatever was started."""

    def __init__(self, options: Options, folder: Path, build: Path, *, needs_tls: bool) -> None:
        self.options = options
        self.folder = folder  # For scratch, on the disk that is measured.
        self.build = build
        self.systems = [BALLAST] if options.ballast_only else [BALLAST, KAFKA]
        self.warm_up = ""  # A sentence on how Kafka's warm-up ended.
        self._needs_tls = needs_tls  # Whether any table will ask for `secured_sides`.
        self._running: list[Side] = []
        self._shared: dict[str, Side] = {}
        self._started_count = 0

    def wants(self, label: str) -> bool:
        """Whether `--only` lets this row, or group of rows, be measured."""
        return not self.options.only or any(word in label for word in self.options.only)

    @property
    def ours(self) -> Side:
        """The Ballast cluster that the tables share. Leave it whole and without topics."""
        return self._shared_side(BALLAST)

    @property
    def sides(self) -> list[Side]:
        """`ours`, and then the shared Kafka, warm, unless it is left out."""
        return [self._shared_side(system) for system in self.systems]

    @contextlib.contextmanager
    def cluster(
        self,
        system: System,
        settings: Sequence[str] = (),
        brokers: int = 3,
        controllers: int = 3,
        *,
        is_secured: bool = False,
    ) -> Iterator[Side]:
        """A further cluster, new and cold, which is killed and deleted afterwards."""
        side = self._start(system, settings, Plan(brokers, controllers), is_secured=is_secured)
        try:
            yield side
        finally:
            self._discard(side)

    @contextlib.contextmanager
    def secured_sides(self) -> Iterator[list[Side]]:
        """As `sides`, with the listeners of bench/security.py.

        Ballast's is a further cluster, so that OpenSSL has no part in the shared one's memory.
        """
        assert self._needs_tls
        theirs = [self._shared_side(system) for system in self.systems if system is not BALLAST]
        with self.cluster(BALLAST, is_secured=True) as ours:
            yield [ours, *theirs]

    def settle(self) -> None:
        """Leaves nothing of one run, in the disk's queue or on a core, for the next to pay for."""

        def is_quiet() -> bool:
            before = sum(side.cpu_seconds() for side in self._running)
            time.sleep(QUIET_WINDOW_SECONDS)
            used = sum(side.cpu_seconds() for side in self._running) - before
            return used <= QUIET_CORES * QUIET_WINDOW_SECONDS

        os.sync()
        if not wait_until(is_quiet, QUIET_LIMIT_SECONDS):
            progress(f"the servers are still busy after {QUIET_LIMIT_SECONDS} s; going on")

    def alternate(
        self,
        label: str,
        run: Callable[[Side], Result],
        sides: Sequence[Side] = (),
        rounds: int | None = None,
    ) -> tuple[list[Result], list[Result]]:
        """Runs on each side in turn, on a settled machine, and swaps their places each round.

        Returns Ballast's results and Kafka's. `sides` defaults to the shared ones, and `rounds`
        can only lower `--rounds`.
        """
        sides = sides or self.sides
        ours: list[Result] = []
        theirs: list[Result] = []
        for number in range(min(rounds or self.options.rounds, self.options.rounds)):
            for side in sides[::-1] if number % 2 else sides:
                self.settle()
                result = run(side)
                (ours if side.is_ours else theirs).append(result)
                progress(f"{side.name:8}{label}: {describe(result)}")
        return ours, theirs

    def warm(
        self, work: Callable[[Side], object], seconds: float, sides: Sequence[Side] = ()
    ) -> None:
        """Repeats `work` on Kafka for `seconds`, scaled by `--warm`, for its JVM to compile."""
        for side in sides or self.sides:
            deadline = time.monotonic() + seconds * self.options.warm / WARM_SECONDS
            while not side.is_ours and time.monotonic() < deadline:
                progress(f"warming {side.name}: {describe(work(side))}")

    def warm_until_steady(
        self,
        side: Side,
        workloads: Sequence[Workload] = WORKLOADS,
        durabilities: Sequence[str] = DURABILITIES,
        share: float = 1,
    ) -> str:
        """A JVM starts at a fraction of its speed. Gives Kafka at least this share of `--warm`.

        Returns a sentence on how that ended, or nothing if the side takes no warming.
        """
        least_seconds = share * self.options.warm
        if side.is_ours or least_seconds <= 0:
            return ""
        began = time.monotonic()
        scores = []
        while True:
            scores.append(self._warm_round(side, workloads, durabilities))
            elapsed = time.monotonic() - began
            last = scores[-3:]
            is_steady = len(last) == 3 and max(last) <= SETTLED_SPREAD * min(last)
            if elapsed >= least_seconds * (1 if is_steady else WARM_LIMIT_FACTOR):
                break
        shares = ", ".join(f"{score / scores[-1]:.0%}" for score in scores)
        outcome = (
            f"{side.name} was warmed for {elapsed:.0f} s and"
            f" {'settled' if is_steady else 'had NOT settled'}: its rounds ran at {shares} of the"
            " last."
        )
        progress(outcome)
        return outcome

    def recover(self) -> None:
        """Mends the shared clusters after a table has failed, or drops them to be started anew."""
        for name, side in list(self._shared.items()):
            try:
                side.revive()
                side.delete_topics()
            except ClusterError as error:
                progress(f"giving up this {name} cluster: {error}")
                self._discard(self._shared.pop(name))

    def close(self) -> None:
        for side in list(self._running):
            self._discard(side)

    def _start(
        self, system: System, settings: Sequence[str], shape: Plan, *, is_secured: bool
    ) -> Side:
        ports = range(self.options.port, self.options.port + MAX_CLUSTERS * PORT_SPAN, PORT_SPAN)
        free = [port for port in ports if all(port != side.port for side in self._running)]
        if not free:
            raise ClusterError(f"at most {MAX_CLUSTERS} clusters can run at once")
        if system is KAFKA:
            run_installer("kafka/install")  # Now, so that it is no part of the start's time.

        if is_secured:
            settings = [*security.settings(system, self.folder / "keys"), *settings]
        plan = replace(shape, port=free[0], listeners=[*security.LISTENERS] if is_secured else [])

        progress(f"starting {system.name}")
        self._started_count += 1
        folder = self.folder / f"{self._started_count}-{system.name.lower()}"
        side = Side(system, folder, plan, self.build)
        self._running.append(side)
        try:
            side.start([*settings, *(self.options.settings if side.is_ours else ())])
        except BaseException:
            self._discard(side)
            raise
        return side

    def _discard(self, side: Side) -> None:
        side.discard()
        self._running.remove(side)

    def _shared_side(self, system: System) -> Side:
        if system.name not in self._shared:
            is_secured = self._needs_tls and system is KAFKA
            side = self._start(system, SHARED_SETTINGS, Plan(), is_secured=is_secured)
            try:
                self.warm_up = self.warm_until_steady(side) or self.warm_up
            except BaseException:
                self._discard(side)
                raise
            self._shared[system.name] = side
        return self._shared[system.name]

    def _warm_round(
        self, side: Side, workloads: Sequence[Workload], durabilities: Sequence[str]
    ) -> float:
        """Returns one score for all the workloads, the geometric mean of their rates."""
        seconds = min(self.options.seconds, WARM_RUN_SECONDS)
        rates = []
        for durability in durabilities:
            for workload in workloads:
                rates.append(workload.rate(workload.run(side, durability, seconds).totals))
                progress(f"warming {side.name}: {workload.name}, {durability}: {figure(rates[-1])}")
        return statistics.geometric_mean(rates)
