"""The machine under the benchmark."""

import mmap
import os
import re
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path

from bench.rows import MEGABYTE

APPEND_BYTES = 1 << 20
READ_BYTES = 1 << 20


def describe() -> str:
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    cores = len(os.sched_getaffinity(0))
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") / (1 << 30)
    return f"{cores} cores ({model[1] if model else os.uname().machine}), {memory:.0f} GiB"


def synced_disk_rate(folder: Path, seconds: float) -> float:
    """MB/s of 1 MiB appends, each synced. Three replicas share what this gives."""
    block = os.urandom(APPEND_BYTES)
    written = 0
    with tempfile.TemporaryFile(dir=folder, buffering=0) as file:
        began = time.monotonic()
        while (elapsed := time.monotonic() - began) < seconds:
            written += file.write(block)
            os.fdatasync(file.fileno())
    return written / MEGABYTE / elapsed


def direct_read_rate(paths: Sequence[Path]) -> float:
    """MB/s of reading these files from end to end, past the page cache, 1 MiB at a time."""
    size = 0
    with mmap.mmap(-1, READ_BYTES) as block:
        began = time.monotonic()
        for path in paths:
            with os.fdopen(os.open(path, os.O_RDONLY | os.O_DIRECT), "rb", buffering=0) as file:
                while (got := file.readinto(block)) == READ_BYTES:
                    size += got
        return size / MEGABYTE / (time.monotonic() - began)
