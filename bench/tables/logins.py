"""What a burst of logins over TLS does to live traffic, and how long it takes."""

import functools
import statistics
import subprocess
import time
from collections.abc import Iterator, Mapping, Sequence

from bench import burst
from bench.arena import Arena
from bench.live import LiveTraffic
from bench.rows import Row, Target, under
from bench.security import PASSWORD, USER
from bench.sides import Side

LOGINS = 1000
WARM_SECONDS = 15
QUIET_SHARE = 2 / 3  # Of --seconds.

# In milliseconds. Were records to wait behind the logins, they would wait about a second.
TARGETS: dict[str, Target | None] = {"p50": None, "p99": under(20), "max": under(100)}

Run = Mapping[str, float]


def create_user(side: Side) -> None:
    """`ballast` sets both kinds of SCRAM in one request, which Kafka refuses."""
    if side.is_ours:
        side.administer("user", "create", USER, text_input=PASSWORD)
        return
    command = [str(side.cluster.programs / "bin/kafka-configs.sh"), "--alter", "--user", USER]
    command += ["--add-config", f"SCRAM-SHA-256=[password={PASSWORD}]"]
    command += ["--bootstrap-server", side.servers]
    subprocess.run(command, stdout=subprocess.DEVNULL, check=True)


def watch(side: Side, mechanism: str, seconds: float) -> Run:
    settings = side.system.topic_settings["relaxed"]
    traffic = LiveTraffic(side.build, side.port, topic_settings=settings, tls_port=side.tls_port)
    with burst.clients(LOGINS) as crowd, traffic as live:
        time.sleep(seconds)
        before = live.window()
        began = time.monotonic()
        burst.log_all_in(crowd, side.cluster.plan.listener_port("SASL_SSL", 1), mechanism)
        run = {"seconds": time.monotonic() - began}
        during = live.window()
    for name in TARGETS:
        run |= {f"{name} before": getattr(before, name), name: getattr(during, name)}
    return run


def rows_of(mechanism: str, ours: Sequence[Run], theirs: Sequence[Run]) -> Iterator[Row]:
    def figures(name: str) -> tuple[list[float], list[float]]:
        return [run[name] for run in ours], [run[name] for run in theirs]

    yield Row(f"{mechanism}: {LOGINS:,} logins", "s", *figures("seconds"), less_is_better=True)
    for name, target in TARGETS.items():
        befores = zip(("Ballast before", "Kafka before"), figures(f"{name} before"), strict=True)
        yield Row(
            f"{mechanism}: live {name} meanwhile",
            "ms",
            *figures(name),
            target,
            less_is_better=True,
            columns={heading: statistics.median(runs) for heading, runs in befores if runs},
        )


def measure(arena: Arena) -> Iterator[Row]:
    seconds = arena.options.seconds * QUIET_SHARE
    with arena.secured_sides() as sides:
        for side in sides:
            create_user(side)
        for mechanism in filter(arena.wants, burst.MECHANISMS):
            run = functools.partial(watch, mechanism=mechanism, seconds=seconds)
            arena.warm(run, WARM_SECONDS, sides)
            yield from rows_of(mechanism, *arena.alternate(mechanism, run, sides))
