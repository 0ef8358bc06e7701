"""The five produce workloads over TLS."""

import dataclasses
from collections.abc import Iterator

from bench.arena import Arena
from bench.rows import Part, times
from bench.security import CIPHER, PROTOCOL
from bench.tables.produce import run_case, wanted_cases
from bench.workloads import WORKLOADS

TARGET = 2
WARM_SHARE = 1 / 3  # Of --warm. Only TLS is new to the JVM.

SEALED_WORKLOADS = [dataclasses.replace(workload, is_over_tls=True) for workload in WORKLOADS]


def measure(arena: Arena) -> Iterator[Part]:
    with arena.secured_sides() as sides:
        warm_ups = [
            arena.warm_until_steady(side, SEALED_WORKLOADS, ["relaxed"], WARM_SHARE)
            for side in sides
        ]
        for workload, durability in wanted_cases(arena, SEALED_WORKLOADS):
            yield run_case(arena, sides, workload, durability).row(times(TARGET))
    yield f"Clients speak {PROTOCOL} with {CIPHER}. Replication is not encrypted on either side."
    if warm_up := "".join(warm_ups):
        yield f"{arena.warm_up} Then, over TLS: {warm_up}"
