"""A throwaway cluster on loopback, and the running of clients against it.

BALLAST_BUILD names the build folder to test. INTEROP_PORT is where the search for ports begins.
"""

import contextlib
import functools
import os
import re
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from local_cluster.ballast import BallastCluster
from local_cluster.cluster import CHECKOUT, check_ports_are_free, run_installer
from local_cluster.node import SHOWN_LOG_LINES, ClusterError, wait_until
from local_cluster.plan import PORT_SPAN, Plan
from tests.interop.tool_host import ToolHost

# Only a failure waits this long, so it is generous.
PATIENCE_SECONDS = 120

# Busy clients can starve a node of the CPU, which must not pass for its failure. A kill is noticed
# by its closed sockets.
PATIENT_TIMERS = ("broker.session.timeout.ms=30000", "replica.lag.time.max.ms=30000")

# For a JVM that runs too briefly for the optimizing compiler to pay.
SMALL_JVM = (
    *("-Xmx256m", "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC"),
    "-Dorg.slf4j.simpleLogger.defaultLogLevel=warn",
)

# Clients' own ports come from above this.
LAST_PORT = 32768

SANITIZER_REPORT = re.compile(r"^.*((ERROR|WARNING): \w+Sanitizer|runtime error:).*$", re.MULTILINE)
SHOWN_REPORT_SIZE = 6000


def expect(condition, complaint):
    if not condition:
        raise ClusterError(complaint)


def await_equal(what, observe, expected, meanwhile=lambda: None):
    def is_equal():
        meanwhile()
        return observe() == expected

    if not wait_until(is_equal, PATIENCE_SECONDS, pause_seconds=0.2):
        raise ClusterError(f"{what}: waited for {expected}, and saw {observe()}")


@contextlib.contextmanager
def step(claim):
    began = time.monotonic()
    print(f"{claim} ... ", end="", flush=True)
    yield
    print(f"ok ({time.monotonic() - began:.1f} s)", flush=True)


def run(command, *, timeout=PATIENCE_SECONDS, **options):
    """Returns its output."""
    name = " ".join(map(str, command))
    try:
        done = subprocess.run(
            command, capture_output=True, text=True, timeout=timeout, check=False, **options
        )
    except subprocess.TimeoutExpired as error:
        raise ClusterError(f"{name} did not end within {timeout} s") from error
    expect(done.returncode == 0, f"{name} failed:\n{done.stdout[-4000:]}{done.stderr[-4000:]}")
    return done.stdout


def on_free_ports(folder, kind=BallastCluster):
    for port in range(int(os.environ.get("INTEROP_PORT", "29092")), LAST_PORT, PORT_SPAN):
        cluster = kind(folder, Plan(port=port))
        with contextlib.suppress(ClusterError):
            for node in cluster.nodes:
                check_ports_are_free(node)
            return cluster
    raise ClusterError("found no free ports")


class Stage:
    """Three brokers and three controllers, for a `with` statement. `settings` are KEY=VALUE.

    Leaving it fails if a node has exited unasked. A failure keeps the folder.
    """

    cluster_kind = BallastCluster

    def __init__(self, *settings):
        self.settings = settings
        self.tool_host = None
        self.build = Path(os.environ.get("BALLAST_BUILD") or run_installer("build", "tools"))
        self.folder = Path(tempfile.mkdtemp(prefix="ballast-interop-"))
        self.cluster = on_free_ports(self.folder / "cluster", self.cluster_kind)
        self.brokers = self.cluster.with_role("broker")
        self.bootstrap = self.cluster.plan.bootstrap_servers()

    @functools.cached_property
    def kafka(self):
        """The folder of Kafka's tools."""
        return run_installer("kafka/install")

    @functools.cached_property
    def libraries(self):
        """The folder of the programs that drive the client libraries."""
        return run_installer("../tests/interop/programs/install")

    @functools.cached_property
    def java(self):
        """The folder of the Java programs, for a test that needs no other language."""
        return run_installer("../tests/interop/programs/install", "java") / "java"

    def __enter__(self):
        settings = (f"--set={setting}" for setting in self.settings)
        self.control("up", "--port", str(self.cluster.plan.port), *settings)
        return self

    def __exit__(self, kind, error, traceback):
        try:
            if error:
                self._show_logs(error)
                return
            for node in self.cluster.nodes:
                node.check_alive()
        finally:
            if self.tool_host:
                self.tool_host.close()
            self.cluster.down()
        for node in self.cluster.nodes:
            report = SANITIZER_REPORT.search(node.log.read_text(errors="replace"))
            shown = report and report.string[report.start() :][:SHOWN_REPORT_SIZE]
            expect(not report, f"{node.log}: {shown}")
        shutil.rmtree(self.folder)

    def _show_logs(self, error):
        """Of the nodes, and of the clients that the error names."""
        clients = sorted(self.folder.glob("*.errors"))
        named = [log for log in clients if log.name.partition(".")[0] in str(error)]
        for log in [*(node.log for node in self.cluster.nodes), *named]:
            if lines := log.read_text(errors="replace").splitlines()[-SHOWN_LOG_LINES:]:
                print(f"\n--- {log}", *lines, sep="\n", file=sys.stderr)

    def control(self, *arguments):
        """Runs a verb of scripts/cluster."""
        command = [CHECKOUT / "scripts/cluster", "--dir", self.cluster.folder, *arguments]
        run(command, env={**os.environ, "BALLAST_BUILD": str(self.build)})

    def kafka_tool(self, name, *arguments):
        """The command line of one of Kafka's tools, pointed at the cluster."""
        return [
            self.kafka / f"bin/kafka-{name}.sh",
            "--bootstrap-server",
            self.bootstrap,
            *arguments,
        ]

    def jvm(self):
        """The one that runs Kafka's tools."""
        if not self.tool_host:
            self.tool_host = ToolHost(self.kafka, self.java, self.folder)
        return self.tool_host

    def run_offline_tool(self, name, *arguments):
        """Returns the output of one of Kafka's tools."""
        return self.jvm().run(name, arguments, PATIENCE_SECONDS)

    def run_tool(self, name, *arguments):
        """Likewise, pointed at the cluster."""
        return self.run_offline_tool(name, "--bootstrap-server", self.bootstrap, *arguments)
