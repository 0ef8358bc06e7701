"""Runs Ballast's programs to their end, and checks how they ended."""

import subprocess

from local_cluster.node import ClusterError
from tests.interop.stage import PATIENCE_SECONDS, expect

PROMPT = "Type yes to go ahead: "


def attempt(command, text=""):
    try:
        return subprocess.run(
            command,
            input=text,
            capture_output=True,
            text=True,
            timeout=2 * PATIENCE_SECONDS,
            check=False,
        )
    except subprocess.TimeoutExpired as error:
        raise ClusterError(f"{error}") from error


def finish(command, status=0, complaint=None, text=""):
    """`text` is its input. Returns its output.

    With a `complaint`, standard error must be one line that holds it.
    """
    name = " ".join(map(str, command))
    done = attempt(command, text)
    shown = f"{name} exited with {done.returncode}:\n{done.stdout}{done.stderr}"
    expect(done.returncode == status, f"expected status {status}, but {shown}")
    expect("\x1b" not in done.stdout + done.stderr, f"a terminal escape got through: {shown!r}")
    if complaint:
        lines = done.stderr.splitlines()
        expect(len(lines) == 1 and complaint in lines[0], f"expected {complaint!r}, but {shown}")
    return done.stdout


def answer_after(command, interlude, answer):
    """Runs `interlude` between the preview and the answer. Returns the status and the complaint."""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen(command, text=True, **pipes) as process:
        shown = ""
        while not shown.endswith(PROMPT):
            character = process.stdout.read(1)
            expect(character, f"no question was asked:\n{shown}")
            shown += character
        interlude()
        _, complaint = process.communicate(answer, PATIENCE_SECONDS)
    return process.returncode, complaint


def ballast(stage, *arguments, status=0, complaint=None):
    return finish(stage.cluster.command(*map(str, arguments)), status, complaint)


def await_serving(stage):
    return ballast(stage, "status", "--wait", PATIENCE_SECONDS)


def expect_in(output, *texts):
    """However the columns are spaced."""
    for text in texts:
        expect(text in " ".join(output.split()), f"expected {text!r} in:\n{output}")
