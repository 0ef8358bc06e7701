"""What every side-by-side benchmark has: its options, its clusters and a quiet machine."""

import argparse
import contextlib
import os
import shutil
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from pathlib import Path

from bench.sides import BALLAST, KAFKA, Side
from local_cluster.cluster import CHECKOUT, kill, run_installer
from local_cluster.node import wait_until
from local_cluster.plan import PORT_SPAN

QUIET_CORES = 0.15
QUIET_WINDOW_SECONDS = 0.25
QUIET_LIMIT_SECONDS = 10

BEGAN = time.monotonic()


def progress(text: str) -> None:
    minutes, seconds = divmod(int(time.monotonic() - BEGAN), 60)
    print(f"[{minutes:2}:{seconds:02}] {text}", file=sys.stderr, flush=True)


def settle(sides: Sequence[Side]) -> None:
    """Leaves nothing of one run, in the disk's queue or on a core, for the next to pay for."""

    def is_quiet() -> bool:
        before = sum(side.cpu_seconds() for side in sides)
        time.sleep(QUIET_WINDOW_SECONDS)
        used = sum(side.cpu_seconds() for side in sides) - before
        return used <= QUIET_CORES * QUIET_WINDOW_SECONDS

    os.sync()
    if not wait_until(is_quiet, QUIET_LIMIT_SECONDS):
        progress(f"the servers are still busy after {QUIET_LIMIT_SECONDS} s; going on")


@contextlib.contextmanager
def scratch_folder(parent: Path) -> Iterator[Path]:
    """Removed afterwards. A failure keeps the servers' logs, but not their gigabytes of data."""
    parent.mkdir(parents=True, exist_ok=True)
    folder = Path(tempfile.mkdtemp(prefix="bench-", dir=parent.resolve()))
    try:
        yield folder
    except BaseException:
        for data in folder.glob("*/*/data"):
            shutil.rmtree(data, ignore_errors=True)
        progress(f"the servers' logs are kept in {folder}")
        raise
    shutil.rmtree(folder)


def parse_options(parser: argparse.ArgumentParser, arguments: list[str]) -> argparse.Namespace:
    add = parser.add_argument
    add("--ballast-only", action="store_true", help="leave Kafka out")
    add("--seconds", type=float, default=3, help="of each run (default: %(default)s)")
    add("--rounds", type=int, default=3, help="runs behind each median (default: %(default)s)")
    add(
        "--warm", type=float, default=180, help="least seconds to warm Kafka (default: %(default)s)"
    )
    add("--set", action="append", default=[], metavar="KEY=VALUE", help="a setting for Ballast")
    add("--port", type=int, default=19292, help="the first of 200 (default: %(default)s)")
    add("--dir", type=Path, default=CHECKOUT / "build", help="on the disk to use (default: build)")
    args = parser.parse_args(arguments)
    if args.seconds <= 0 or args.rounds < 1:
        parser.error("--seconds and --rounds must be positive")
    return args


@contextlib.contextmanager
def open_sides(args: argparse.Namespace) -> Iterator[tuple[list[Side], Path]]:
    """The sides, ours first and not started yet, and the folder that they are in."""
    build = Path(os.environ.get("BALLAST_BUILD") or run_installer("build", "tools")).resolve()
    systems = [BALLAST]
    if not args.ballast_only:
        run_installer("kafka/install")
        systems.append(KAFKA)

    with scratch_folder(args.dir) as folder:
        sides = [
            Side(system, folder, args.port + i * PORT_SPAN, build)
            for i, system in enumerate(systems)
        ]
        try:
            yield sides, folder
        finally:
            kill([node for side in sides for node in side.cluster.nodes])
