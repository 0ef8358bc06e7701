"""Traffic on a fixed schedule, and its end-to-end latency. bench/clients/latency.c makes it."""

import json
import subprocess
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from types import TracebackType
from typing import Self

from bench.sides import TOPIC_PREFIX
from local_cluster.node import ClusterError


@dataclass(frozen=True)
class Latencies:
    """In milliseconds, from when a record was due until the consumer had it."""

    records: int
    p50: float
    p99: float
    p999: float
    max: float


class LiveTraffic:
    """Records of 1 KiB flow through a new topic for as long as the `with` block lasts.

    Brokers may fail meanwhile, but every ISR must be whole as the block begins and as it ends.
    """

    def __init__(
        self,
        build: Path,
        port: int,
        rate: int = 1000,
        linger_ms: int = 0,
        topic_settings: Sequence[str] = (),
        *,
        tls_port: int | None = None,
    ) -> None:
        self._command = [str(build / "bench/latency"), f"--port={port}"]
        self._command += [f"--set={setting}" for setting in topic_settings]
        self._command += [f"--tls={tls_port}"] if tls_port else []
        self._command += [str(rate), str(linger_ms)]

    def __enter__(self) -> Self:
        self._process = subprocess.Popen(
            self._command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
        )
        self._read_line()
        return self

    @property
    def topic(self) -> str:
        return f"{TOPIC_PREFIX}{self._process.pid}"

    def _read_line(self) -> str:
        assert self._process.stdout
        line: str = self._process.stdout.readline()
        if not line:
            self._process.wait()
            raise ClusterError("the live traffic failed")
        return line

    def window(self) -> Latencies:
        """Of the records that have come due since the last call. It waits for stragglers."""
        print(file=self._process.stdin, flush=True)
        return Latencies(**json.loads(self._read_line()))

    def __exit__(
        self,
        kind: type[BaseException] | None,
        failure: BaseException | None,
        traceback: TracebackType | None,
    ) -> None:
        if failure:
            self._process.kill()
        self._process.communicate()
        if not failure and self._process.returncode != 0:
            raise ClusterError("the live traffic failed")
