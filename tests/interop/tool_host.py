"""Kafka's tools, run in one JVM that programs/java/ToolHost.java keeps for them all."""

import re
import select
import subprocess

from local_cluster.node import ClusterError


class ToolHost:
    def __init__(self, kafka, classes, folder):
        self.kafka = kafka
        self.output = folder / "tool.output"
        self.errors = folder / "tool.complaints"
        self.process = subprocess.Popen(
            ["env", f"CLASSPATH={classes}", kafka / "bin/kafka-run-class.sh", "ToolHost"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        )

    def attempt(self, main_class, arguments, timeout):
        """Returns as subprocess.run does."""
        fields = (self.output, self.errors, main_class, *arguments)
        print(*fields, sep="\t", file=self.process.stdin, flush=True)

        command = " ".join(map(str, fields[2:]))
        if not select.select([self.process.stdout], [], [], timeout)[0]:
            raise ClusterError(f"{command} did not end within {timeout} s")
        status = int(self.process.stdout.readline() or self.process.wait() or 1)
        texts = self.output.read_text(), self.errors.read_text()
        return subprocess.CompletedProcess(command, status, *texts)

    def run(self, name, arguments, timeout):
        """As kafka-NAME.sh would. Returns its output."""
        script = (self.kafka / f"bin/kafka-{name}.sh").read_text()
        done = self.attempt(re.search(r'kafka-run-class\.sh" (\S+)', script)[1], arguments, timeout)
        if done.returncode != 0:
            raise ClusterError(f"{done.args} failed:\n{done.stdout}{done.stderr}")
        return done.stdout

    def close(self):
        self.process.kill()
        self.process.wait()
