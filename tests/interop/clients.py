"""The clients under test. Each is a small program that takes or prints one record per line.

    PROGRAM send TOPIC NAME=VALUE...     sends each line of standard input as it comes, as key and
                                         value, and prints those that the library gives up on
    PROGRAM follow TOPIC NAME=VALUE...   prints the values that it is given in a group, and commits
                                         them, until SIGTERM

The settings are `bootstrap.servers`, `group.id`, and what a class here adds. All others keep the
library's defaults. Some clients also have a `writer`, which sends lines without keys, and a
`reader`, which prints a topic and ends. Java has one more verb:

    PROGRAM transact TOPIC NAME=VALUE... like send, but the lines begin, commit, abort and flush are
                                         commands. It prints each line when it has dealt with it
"""

import enum
import os
import shlex
from typing import NamedTuple

from local_cluster.cluster import CHECKOUT
from tests.interop.stage import run


class Record(NamedTuple):
    partition: int
    key: str
    value: str

    @staticmethod
    def of(line):
        partition, key, value = line.split("\t")
        return Record(int(partition), key, value)


class Promise(enum.Enum):
    """What a producer's defaults promise of a record that is under way when its leader dies."""

    NOTHING = enum.auto()
    AT_LEAST_ONCE = enum.auto()
    EXACTLY_ONCE = enum.auto()


class Client:
    promise = Promise.AT_LEAST_ONCE
    sends_at_end_of_input = False

    def __init__(self, stage):
        self.stage = stage

    def program(self):
        raise NotImplementedError

    def _command(self, verb, topic, *settings):
        servers = f"bootstrap.servers={self.stage.bootstrap}"
        return [*self.program(), verb, topic, servers, *settings]

    @staticmethod
    def keyed_line(value):
        return value

    def sender(self, topic, *settings):
        return self._command("send", topic, *settings)

    def member(self, topic, group, *settings):
        return self._command("follow", topic, f"group.id={group}", *settings)


class Kcat(Client):
    name = "kcat"
    sends_at_end_of_input = True

    def _kcat(self, *arguments):
        return ["kcat", "-b", self.stage.bootstrap, *arguments]

    @staticmethod
    def keyed_line(value):
        return f"{value}:{value}"

    def sender(self, topic):
        return self._kcat("-P", "-t", topic, "-K:")

    def member(self, topic, group):
        return self._kcat("-u", "-G", group, topic)

    def writer(self, topic, codec):
        return self._kcat("-P", "-t", topic, "-X", f"compression.codec={codec}")

    def reader(self, topic, _count):
        return self._kcat("-C", "-t", topic, "-e", "-q")

    def follower(self, topic, *settings):
        """Prints the partition, key and value of each record between tabs, through any outage."""
        options = (f"-X{setting}" for setting in settings)
        return self._kcat("-C", "-t", topic, "-u", "-q", "-E", "-f", r"%p\t%k\t%s\n", *options)

    def records(self, topic, isolation="read_committed"):
        """All that the topic has now."""
        command = self.follower(topic, f"isolation.level={isolation}", "fetch.wait.max.ms=10")
        return [Record.of(line) for line in run([*command, "-e"]).splitlines()]


class Librdkafka(Client):
    name = "librdkafka"
    cooperative_assignor = "cooperative-sticky"

    def program(self):
        return [self.stage.build / "tests/interop/rdkafka_lines"]

    def writer(self, topic, codec):
        return self._command("write", topic, f"compression.codec={codec}")

    def reader(self, topic, _count):
        return self._command("read", topic, f"group.id={topic}", "auto.offset.reset=earliest")


class Python(Client):
    def program(self):
        script = f"tests/interop/programs/python/{self.name.replace('-', '_')}_lines.py"
        # -E keeps the suite's own search path out, and lets the script find its neighbour.
        return [self.stage.libraries / "python/bin/python", "-E", CHECKOUT / script]


class ConfluentKafka(Python):
    name = "confluent-kafka"


class KafkaPython(Python):
    name = "kafka-python"
    promise = Promise.NOTHING


class Aiokafka(Python):
    name = "aiokafka"
    promise = Promise.NOTHING


class Java(Client):
    name = "java-4"
    release = 4
    promise = Promise.EXACTLY_ONCE
    cooperative_assignor = "org.apache.kafka.clients.consumer.CooperativeStickyAssignor"

    def program(self):
        folder = self.stage.java
        options = shlex.split(os.environ.get("KAFKA_OPTS", ""))
        return ["java", *options, "-cp", f"{folder}:{folder}/{self.release}/*", "Lines"]

    def transactor(self, topic, transactional_id):
        return self._command("transact", topic, f"transactional.id={transactional_id}")


class OldJava(Java):
    name = "java-3"
    release = 3


class Go(Client):
    def program(self):
        return [self.stage.libraries / "go" / self.name]


class FranzGo(Go):
    name = "franz-go"
    promise = Promise.EXACTLY_ONCE


class Sarama(Go):
    name = "sarama"
    promise = Promise.NOTHING


class OldSarama(Sarama):
    name = "old-sarama"


class KafkaGo(Go):
    name = "kafka-go"


class KafkaJs(Client):
    name = "kafkajs"

    def program(self):
        return ["node", self.stage.libraries / "node/kafkajs_lines.js"]


class Console(Client):
    """Kafka's console producer and consumer."""

    name = "java"

    def _tool(self, tool, topic, *arguments):
        return self.stage.kafka_tool(f"console-{tool}", "--topic", topic, *arguments)

    def writer(self, topic, codec):
        return self._tool("producer", topic, "--compression-codec", codec)

    def reader(self, topic, count):
        return self._tool("consumer", topic, "--from-beginning", "--max-messages", str(count))


LIBRARIES = (
    *(Kcat, Librdkafka, ConfluentKafka, Java, OldJava, FranzGo, Sarama, OldSarama),
    *(KafkaGo, KafkaJs, KafkaPython, Aiokafka),
)
