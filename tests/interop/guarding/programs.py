"""Runs Ballast's programs to their end, and checks how they ended."""

import subprocess

from local_cluster.node import ClusterError
from tests.interop.stage import PATIENCE_SECONDS, expect


def attempt(command):
    try:
        return subprocess.run(
            command,
            input="",
            capture_output=True,
            text=True,
            timeout=2 * PATIENCE_SECONDS,
            check=False,
        )
    except subprocess.TimeoutExpired as error:
        raise ClusterError(f"{error}") from error


def finish(command, status=0, complaint=None):
    """Returns its output. With a `complaint`, standard error must be one line that holds it."""
    name = " ".join(map(str, command))
    done = attempt(command)
    shown = f"{name} exited with {done.returncode}:\n{done.stdout}{done.stderr}"
    expect(done.returncode == status, f"expected status {status}, but {shown}")
    expect("\x1b" not in done.stdout + done.stderr, f"a terminal escape got through: {shown!r}")
    if complaint:
        lines = done.stderr.splitlines()
        expect(len(lines) == 1 and complaint in lines[0], f"expected {complaint!r}, but {shown}")
    return done.stdout


def ballast(stage, *arguments, status=0, complaint=None):
    return finish(stage.cluster.command(*map(str, arguments)), status, complaint)


def await_serving(stage):
    return ballast(stage, "status", "--wait", PATIENCE_SECONDS)


def expect_in(output, *texts):
    """However the columns are spaced."""
    for text in texts:
        expect(text in " ".join(output.split()), f"expected {text!r} in:\n{output}")
