"""A client that runs beside the test."""

import subprocess

from tests.interop.stage import await_equal, expect


class Player:
    """A client's process. What it prints, over all its starts, is kept in the stage's folder.

    Leaving a `with` statement kills it.
    """

    def __init__(self, stage, name):
        self.name = name
        self.output = stage.folder / f"{name}.records"
        self.errors = stage.folder / f"{name}.errors"
        self.output.touch()
        self.process = None

    def start(self, command):
        with self.output.open("ab") as output, self.errors.open("ab") as errors:
            self.process = subprocess.Popen(
                command, stdin=subprocess.PIPE, stdout=output, stderr=errors, bufsize=0
            )

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.kill()

    def has_exited(self):
        return self.process is not None and self.process.poll() is not None

    def check_alive(self):
        expect(not self.has_exited(), f"{self.name} has exited")

    def feed(self, lines):
        self.check_alive()
        self.process.stdin.write("".join(f"{line}\n" for line in lines).encode())

    def end_input(self):
        self.process.stdin.close()
        expect(self._await_status() == 0, f"{self.name} failed")

    def stop(self):
        self.check_alive()
        self.process.terminate()
        self._await_status()

    def _await_status(self):
        await_equal(f"{self.name} has ended", self.has_exited, True)
        status, self.process = self.process.returncode, None
        return status

    def kill(self):
        if self.process:
            self.process.kill()
            self.process.wait()

    def complaints(self):
        return self.errors.read_text(errors="replace")

    def printed(self):
        """Whole lines only."""
        return self.output.read_text().split("\n")[:-1]
