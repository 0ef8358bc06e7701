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

    def run(self, name, arguments, timeout):
        """As kafka-NAME.sh would. Returns its output."""
        script = (self.kafka / f"bin/kafka-{name}.sh").read_text()
        main_class = re.search(r'kafka-run-class\.sh" (\S+)', script)[1]
        fields = (self.output, self.errors, main_class, *arguments)
        print(*fields, sep="\t", file=self.process.stdin, flush=True)

        command = " ".join([f"kafka-{name}.sh", *map(str, arguments)])
        if not select.select([self.process.stdout], [], [], timeout)[0]:
            raise ClusterError(f"{command} did not end within {timeout} s")
        status = self.process.stdout.readline()
        output = self.output.read_text()
        if status != "0\n":
            raise ClusterError(f"{command} failed:\n{output}{self.errors.read_text()}")
        return output

    def close(self):
        self.process.kill()
        self.process.wait()
