"""Rows for work that a client may be too slow to speed up, which are then judged by their cost."""

import statistics
from collections.abc import Sequence

from bench.rows import MEGABYTE, Row, judged, median, times
from bench.sides import Usage

RATE_GAIN = 2

EXPLANATION = (
    "CPU is the servers' own, in seconds for each GB produced. The client is the limit where it"
    " used more CPU than all of Ballast's servers, so that even servers that cost nothing would not"
    " double the rate. Only there does the CPU count towards the target."
)


def rates(runs: Sequence[Usage]) -> list[float]:
    return [run.totals["bytes"] / MEGABYTE / run.totals["seconds"] for run in runs]


def cost(runs: Sequence[Usage]) -> float | None:
    return median([run.server_cpu_seconds / run.totals["bytes"] * 1000 * MEGABYTE for run in runs])


def rate_or_cost(label: str, ours: Sequence[Usage], theirs: Sequence[Usage], saving: int) -> Row:
    """Met at twice the rate, or at 1/`saving` of the servers' CPU if the client is the limit."""
    client_share = statistics.median(
        run.client_cpu_seconds / (run.client_cpu_seconds + run.server_cpu_seconds) for run in ours
    )
    our_cost, their_cost = cost(ours), cost(theirs)
    cost_gain = their_cost / our_cost if our_cost and their_cost else None
    target = times(RATE_GAIN)
    if client_share > 1 / 2:
        target |= judged(f"1/{saving} of the CPU", cost_gain >= saving if cost_gain else None)
    columns = {
        "Ballast's CPU": our_cost or "",
        "Kafka's CPU": their_cost or "",
        "CPU gain": cost_gain or "",
        "Client's share, %": 100 * client_share,
    }
    return Row(label, "MB/s", rates(ours), rates(theirs), target, columns=columns)
