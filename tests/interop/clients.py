"""The command lines of the clients under test. Each takes or prints one record per line.

A `keyed_producer` takes lines of `keyed_line`, and so spreads them over the partitions.
A `member` follows a topic in a group until SIGTERM. A `reader` prints a topic and ends.
"""

import sys

from local_cluster.cluster import CHECKOUT


class Client:
    may_repeat = False

    def __init__(self, stage):
        self.stage = stage

    @staticmethod
    def keyed_line(value):
        return value


class Kcat(Client):
    name = "kcat"

    def _command(self, *arguments):
        return ["kcat", "-b", self.stage.bootstrap, *arguments]

    @staticmethod
    def keyed_line(value):
        return f"{value}:{value}"

    def keyed_producer(self, topic):
        return self._command("-P", "-t", topic, "-K:")

    def producer(self, topic, codec):
        return self._command("-P", "-t", topic, "-X", f"compression.codec={codec}")

    def reader(self, topic, _count):
        return self._command("-C", "-t", topic, "-e", "-q")

    def member(self, topic, group, _number):
        return self._command("-u", "-G", group, topic)


class Librdkafka(Client):
    name = "librdkafka"

    def _command(self, verb, topic, *settings):
        program = self.stage.build / "tests/interop/rdkafka_lines"
        return [program, verb, topic, f"bootstrap.servers={self.stage.bootstrap}", *settings]

    def keyed_producer(self, topic):
        return self._command("produce-keyed", topic)

    def producer(self, topic, codec):
        return self._command("produce", topic, f"compression.codec={codec}")

    def reader(self, topic, _count):
        return self._command("read", topic, f"group.id={topic}", "auto.offset.reset=earliest")

    def member(self, topic, group, _number):
        return self._command("follow", topic, f"group.id={group}")


class KafkaPython(Client):
    name = "kafka-python"

    def _command(self, verb, *arguments):
        script = CHECKOUT / "tests/interop/kafka_python_lines.py"
        return [sys.executable, script, verb, self.stage.bootstrap, *arguments]

    def keyed_producer(self, topic):
        return self._command("produce", topic)

    def member(self, topic, group, _number):
        return self._command("follow", topic, group)


class Java(Client):
    name = "java"

    def _command(self, tool, topic, *arguments):
        return self.stage.kafka_tool(f"console-{tool}", "--topic", topic, *arguments)

    @staticmethod
    def keyed_line(value):
        return f"{value}\t{value}"

    def keyed_producer(self, topic):
        return self._command("producer", topic, "--reader-property", "parse.key=true")

    def producer(self, topic, codec):
        return self._command("producer", topic, "--compression-codec", codec)

    def reader(self, topic, count):
        return self._command("consumer", topic, "--from-beginning", "--max-messages", str(count))

    def member(self, topic, group, _number):
        return self._command("consumer", topic, "--group", group)


class StaticLibrdkafka(Librdkafka):
    name = "librdkafka-static-cooperative"

    # With any broker, 2.0.2 rewinds the partitions that it keeps in a cooperative rebalance:
    # https://github.com/confluentinc/librdkafka/issues/4637
    may_repeat = True

    def member(self, topic, group, number):
        return [
            *super().member(topic, group, number),
            f"group.instance.id=host-{number}",
            "partition.assignment.strategy=cooperative-sticky",
        ]


class StaticJava(Java):
    name = "java-static-cooperative"

    def member(self, topic, group, number):
        assignor = "org.apache.kafka.clients.consumer.CooperativeStickyAssignor"
        return [
            *super().member(topic, group, number),
            *("--command-property", f"group.instance.id=host-{number}"),
            *("--command-property", f"partition.assignment.strategy={assignor}"),
        ]
