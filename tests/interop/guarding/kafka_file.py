"""A cluster that runs from files written for Kafka, over IPv6 where the machine has it."""

import contextlib
import socket
import subprocess

from tests.interop.guarding.programs import expect_in, finish
from tests.interop.stage import PATIENCE_SECONDS, SANITIZER_REPORT, expect, run, step

COMBINED = """
process.roles=broker,controller
node.id=1
listeners=PLAINTEXT://{host}:{first},OUTER://:{outer},CONTROLLER://:{controller}
advertised.listeners=OUTER://localhost:{outer}
log.dirs={folder}/combined
"""
BROKER = """
process.roles=broker
node.id=2
listeners=PLAINTEXT://{host}:{second}
log.dirs={folder}/broker
"""
SHARED = """
controller.quorum.bootstrap.servers={host}:{controller}
controller.listener.names=CONTROLLER
listener.security.protocol.map=CONTROLLER:PLAINTEXT,PLAINTEXT:PLAINTEXT,OUTER:PLAINTEXT,SSL:SSL
num.io.threads=8
offsets.topic.num.partitions=1
"""


def loopback_host():
    try:
        socket.create_server(("::1", 0), family=socket.AF_INET6).close()
    except OSError:
        return "127.0.0.1"
    return "[::1]"


@contextlib.contextmanager
def running(program, settings, log):
    with log.open("w") as errors, subprocess.Popen([program, settings], stderr=errors) as process:
        try:
            yield
        finally:
            process.terminate()
    text = log.read_text()
    expect(process.returncode == 0 and not SANITIZER_REPORT.search(text), f"{log}:\n{text}")


def check_kafka_file(stage):
    host = loopback_host()

    # The stage's own nodes leave these free, and those 20 above, which brokers take for peers.
    port = stage.cluster.plan.port + 75
    ports = {"first": port, "second": port + 1, "outer": port + 2, "controller": port + 3}
    combined, broker = files = [stage.folder / f"kafka-{n}.properties" for n in (1, 2)]
    for path, text in zip(files, (COMBINED, BROKER), strict=True):
        path.write_text((text + SHARED).format(host=host, folder=stage.folder, **ports))
    nodes = [("controllerd", combined), ("brokerd", combined), ("brokerd", broker)]
    logs = [stage.folder / f"kafka-{n}.errors" for n in range(len(nodes))]
    ballast = stage.build / "ballast"
    first = f"{host}:{port}"

    with step(f"Kafka's files make a cluster on {host}"), contextlib.ExitStack() as stack:
        finish([ballast, "format", "--cluster-file", stage.folder / "kafka.cluster", *files])
        for (program, settings), log in zip(nodes, logs, strict=True):
            stack.enter_context(running(stage.build / program, settings, log))
        both = f"{first},{host}:{port + 1}"
        wait = f"--wait={PATIENCE_SECONDS}"
        status = finish([ballast, "--bootstrap-server", both, "status", wait])
        expect_in(status, f"broker-1 {first} live", f"broker-2 {host}:{port + 1} live")

        run(["kcat", "-b", first, "-P", "-t", "greetings"], input="hello\n")
        expect_in(run(["kcat", "-b", first, "-C", "-t", "greetings", "-e"]), "hello")
        outer = f"localhost:{ports['outer']}"
        expect_in(run(["kcat", "-b", outer, "-L"]), f"1 brokers: broker 1 at {outer}")
        expect_in(logs[1].read_text(), "this broker: num.io.threads", "write OUTER://0.0.0.0:")
        expect_in(logs[2].read_text(), "registered with controller 1")
