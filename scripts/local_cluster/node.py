"""One server of a local cluster: its folder and its process."""

import contextlib
import os
import signal
import struct
import subprocess
import tempfile
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

EXITING_FLAG = 0x4  # The kernel's PF_EXITING.
SHOWN_LOG_LINES = 20

Settings = Mapping[str, object]


class ClusterError(Exception):
    """Something to tell the user, without a traceback."""


def wait_until(condition: Callable[[], bool], seconds: float, pause_seconds: float = 0.005) -> bool:
    deadline = time.monotonic() + seconds
    while not condition():
        if time.monotonic() > deadline:
            return False
        time.sleep(pause_seconds)
    return True


def as_properties(settings: Settings) -> str:
    """In ASCII, since Java reads such a file as Latin-1."""
    text = "".join(f"{key}={value}\n" for key, value in settings.items()).replace("\\", "\\\\")
    units = struct.iter_unpack(">H", text.encode("utf-16-be"))
    return "".join(chr(unit) if chr(unit).isascii() else f"\\u{unit:04x}" for (unit,) in units)


def write_private(path: Path, text: str) -> None:
    """Replaces the file at once, with one that only its owner can read: it may hold a password."""
    handle, draft = tempfile.mkstemp(dir=path.parent, prefix=f"{path.name}.")
    with os.fdopen(handle, "w", encoding="utf-8") as out:
        out.write(text)
    Path(draft).replace(path)


@dataclass(frozen=True)
class Process:
    """What /proc says of a process at one moment."""

    pid: int
    birth: str  # With the pid, this names one process, even across reboots.
    is_paused: bool
    is_exiting: bool
    has_ended: bool

    @staticmethod
    def read(pid: int) -> "Process | None":
        try:
            # The command's name may hold anything, so count the fields after it: see proc(5).
            fields = Path(f"/proc/{pid}/stat").read_bytes().rpartition(b")")[2].split()
        except (FileNotFoundError, ProcessLookupError):
            return None
        state, flags, threads, started = (fields[i] for i in (0, 6, 17, 19))
        boot = Path("/proc/sys/kernel/random/boot_id").read_text().strip()
        return Process(
            pid=pid,
            birth=f"{boot} {int(started)}",
            is_paused=state == b"T",
            is_exiting=bool(int(flags) & EXITING_FLAG),
            # Ports and file locks are held until the last thread is gone.
            has_ended=state in (b"Z", b"X") and int(threads) <= 1,
        )


class Node:
    """DIR/ROLE-NUMBER/, which holds server.properties, data/, log and pid."""

    def __init__(self, cluster_folder: Path, role: str, number: int, ports: Sequence[int]) -> None:
        self.role = role
        self.number = number
        self.ports = ports
        self.name = f"{role}-{number}"
        self.folder = cluster_folder / self.name
        self.settings_file = self.folder / "server.properties"
        self.data = self.folder / "data"
        self.log = self.folder / "log"
        self._log_size_at_launch = 0

    def write_settings(self, settings: Settings) -> None:
        self.folder.mkdir(parents=True, exist_ok=True)
        heading = "# Rewritten by each `up`. Change it with `up --set KEY=VALUE`.\n"
        write_private(self.settings_file, heading + as_properties(settings))

    def is_blank(self) -> bool:
        return not self.data.is_dir() or not any(self.data.iterdir())

    def process(self) -> Process | None:
        """The node's live process. A pid file can outlive it, and the pid pass to a stranger."""
        try:
            process = Process.read(int((self.folder / "pid").read_text()))
            birth = (self.folder / "birth").read_text()
        except (FileNotFoundError, ValueError):
            return None
        return process if process and process.birth == birth and not process.has_ended else None

    def is_running(self) -> bool:
        """Waits out a process that is on its way down, so that another can take its place."""
        process = self.process()
        if process and process.is_exiting:
            return not self.await_end(seconds=30)
        return process is not None

    def launch(self, command: Sequence[str | Path], environment: Mapping[str, str]) -> None:
        with self.log.open("ab") as log:
            self._log_size_at_launch = log.tell()
            child = subprocess.Popen(
                command,
                env={**os.environ, **environment},
                cwd=self.folder,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )
        process = Process.read(child.pid)
        (self.folder / "birth").write_text(process.birth if process else "")
        (self.folder / "pid").write_text(f"{child.pid}\n")

    def check_alive(self) -> None:
        """Raises with the end of what the node has logged since `launch`, if it has exited."""
        if not self.process():
            with self.log.open("rb") as log:
                log.seek(self._log_size_at_launch)
                lines = log.read().decode(errors="replace").splitlines()[-SHOWN_LOG_LINES:]
            raise ClusterError("\n  ".join([f"{self.name} has exited; from {self.log}:", *lines]))

    def send(self, number: signal.Signals) -> None:
        if process := self.process():
            with contextlib.suppress(ProcessLookupError):
                os.kill(process.pid, number)

    def await_end(self, seconds: float) -> bool:
        ended = wait_until(lambda: not self.process(), seconds)
        if ended:
            (self.folder / "pid").unlink(missing_ok=True)
        return ended
