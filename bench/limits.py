"""What this machine can do for a produce workload, and the targets that follow from it."""

import json
import statistics
import subprocess
from collections.abc import Sequence

from bench.arena import Arena, progress
from bench.machine import synced_disk_rate
from bench.rows import MEGABYTE, Target, at_least, figure, times
from bench.workloads import Workload
from local_cluster.node import ClusterError

REPLICAS = 3
DISK_SHARE = 0.85
RUN_SHARE = 1 / 3  # Of `--seconds`.

# Without syncs, small rounds go fastest through the page cache and large ones past it.
BARE_MODES = {"relaxed": ("cached", "direct"), "sync": ("synced",)}


def bare_rate(arena: Arena, workload: Workload, durability: str) -> float:
    """The best rate of bench/bare, which only copies the workload's bytes and writes them."""
    command = [str(arena.build / "bench/baregen"), f"--seconds={arena.options.seconds * RUN_SHARE}"]
    rates = []
    for mode in BARE_MODES[durability] * arena.options.rounds:
        arena.settle()
        operands = [str(arena.folder), mode, *workload.operands]
        done = subprocess.run([*command, *operands], stdout=subprocess.PIPE, check=False)
        if done.returncode != 0:
            raise ClusterError(f"baregen failed on {workload.name}")
        rates.append(workload.rate(json.loads(done.stdout.splitlines()[-1])))
        progress(f"{'bare':8}{workload.name}, {mode}: {figure(rates[-1])}")
    return max(rates)


def columns(rates: Sequence[float], limit: float) -> dict[str, float | str]:
    return {"Machine's limit": limit, "Share of it": f"{statistics.median(rates) / limit:.0%}"}


def disk_rate(arena: Arena) -> float:
    arena.settle()
    return synced_disk_rate(arena.folder, arena.options.seconds * RUN_SHARE)


def disk_mark(disk: float) -> float:
    """The MB/s from which a synced workload counts as bound by a disk of that rate."""
    return DISK_SHARE * disk / REPLICAS


def synced_target(factor: float, workload: Workload, disk: float) -> Target:
    request_bytes = workload.batches * workload.records * workload.size
    mark = disk_mark(disk) * (1 if workload.unit == "MB/s" else MEGABYTE / request_bytes)
    return times(factor) | at_least(mark, "the disk")


def explain_disk(disk: float) -> str:
    return (
        f"The disk took synced 1 MiB appends at {figure(disk)} MB/s. Where Ballast syncs, a target"
        f" is also met at {DISK_SHARE:.0%} of a third of that, {figure(disk_mark(disk))} MB/s."
    )
