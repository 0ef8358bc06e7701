"""Measures Ballast against a warm Apache Kafka on this machine, table by table.

Installs and builds what it needs. Progress goes to stderr, and each table to stdout as Markdown.
A missed target is marked in its table; only a table that fails makes the exit status 1.
BALLAST_BUILD=FOLDER measures that build, which must have been configured with --enable-tests.
"""

import argparse
import contextlib
import os
import shutil
import tempfile
import time
import traceback
from dataclasses import fields
from pathlib import Path

from bench import machine
from bench.arena import WARM_SECONDS, Arena, Options, progress
from bench.report import Report
from bench.tables import TABLES, Table
from local_cluster.cluster import CHECKOUT, run_installer
from local_cluster.command_line import exit_with
from local_cluster.node import ClusterError


def parse(arguments: list[str]) -> argparse.Namespace:
    listing = [
        f"  {table.name:15}{table.title}{'' if table.is_default else ' (only when named)'}"
        for table in TABLES
    ]
    parser = argparse.ArgumentParser(
        prog="bench/run",
        description=__doc__,
        epilog="\n".join(["tables:", *listing]),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )

    def add(flag: str, kind: type, default: object, text: str) -> None:
        parser.add_argument(flag, type=kind, default=default, help=f"{text} (default: %(default)s)")

    parser.add_argument(
        "--table",
        action="append",
        choices=[table.name for table in TABLES],
        metavar="NAME",
        help="repeatable; see below",
    )
    parser.add_argument(
        "--only", action="append", default=[], metavar="TEXT", help="rows whose label holds it"
    )
    parser.add_argument(
        "--set",
        action="append",
        default=[],
        dest="settings",
        metavar="KEY=VALUE",
        help="a setting for Ballast",
    )
    parser.add_argument("--ballast-only", action="store_true", help="leave Kafka out")
    add("--seconds", float, 3, "of each run")
    add("--rounds", int, 3, "runs behind each median")
    add("--warm", float, WARM_SECONDS, "least seconds to warm Kafka")
    add("--port", int, 19292, "the first of 400")
    add("--dir", Path, CHECKOUT / "build", "a folder on the disk to measure")
    add("--out", Path, CHECKOUT / "build/results", "receives each table as Markdown and JSON")
    args = parser.parse_args(arguments)
    if args.seconds <= 0 or args.rounds < 1:
        parser.error("--seconds and --rounds must be positive")
    return args


def run_table(table: Table, arena: Arena) -> Report:
    """A table that fails keeps the rows that it has yielded, and the others still run."""
    progress(f"table {table.name}")
    report = Report(table.name, table.title, machine.describe())
    began = time.monotonic()
    try:
        for part in table.measure(arena):
            report.parts.append(part)
    except Exception as error:
        if not isinstance(error, ClusterError):
            traceback.print_exc()
        report.failure = str(error) or repr(error)
    report.seconds = time.monotonic() - began
    print(report.markdown(), flush=True)
    report.save(arena.options.out)
    return report


def main(arguments: list[str]) -> int:
    args = parse(arguments)
    options = Options(**{field.name: getattr(args, field.name) for field in fields(Options)})
    tables = [
        each for each in TABLES if (each.name in args.table if args.table else each.is_default)
    ]
    build = Path(os.environ.get("BALLAST_BUILD") or run_installer("build", "tools")).resolve()
    args.dir.mkdir(parents=True, exist_ok=True)
    options.out.mkdir(parents=True, exist_ok=True)
    folder = Path(tempfile.mkdtemp(prefix="bench-", dir=args.dir.resolve()))

    reports: list[Report] = []
    needs_tls = any(table.needs_tls for table in tables)
    with contextlib.closing(Arena(options, folder, build, needs_tls=needs_tls)) as arena:
        for table in tables:
            if reports and reports[-1].failure:
                arena.recover()
            reports.append(run_table(table, arena))

    for report in reports:
        progress(report.summary())
    progress(f"the tables, with every run's figures, are in {options.out}")
    if any(report.failure for report in reports):
        progress(f"the servers' logs are kept in {folder}")
        return 1
    shutil.rmtree(folder)
    return 0


if __name__ == "__main__":
    exit_with(main)
