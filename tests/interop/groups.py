"""Consumer groups of real clients, through rebalances and the death of their coordinator.

Each kind of client has a topic and a group of its own. They move in step, to share the waiting.
"""

import itertools
import re
import subprocess
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

from tests.interop import clients, wire
from tests.interop.stage import PATIENCE_SECONDS, await_equal, expect, run, step

DYNAMIC_CLIENTS = (clients.Kcat, clients.Librdkafka, clients.KafkaPython, clients.Java)
STATIC_CLIENTS = (clients.StaticLibrdkafka, clients.StaticJava)
OFFSETS_TOPIC = "__consumer_offsets"
PARTITION_COUNT = 4
RECORDS_PER_ROUND = 200


def group_coordinated_by(stage, broker, prefix):
    names = (f"{prefix}-{number}" for number in range(1000))
    return next(name for name in names if wire.coordinator(stage, name) is broker)


class Troupe:
    """One kind of client, with its topic and the members of its group."""

    def __init__(self, stage, client, coordinator):
        self.stage = stage
        self.client = client
        self.topic = client.name
        self.group = group_coordinated_by(stage, coordinator, client.name)
        self.members = {}
        self.produced = []
        wire.create_topic(stage, self.topic, PARTITION_COUNT)
        # By default a group without offsets starts at the end, which races with the producer.
        wire.commit_offsets(stage, self.group, self.topic, [0] * PARTITION_COUNT)

    def _file(self, number, suffix):
        return self.stage.folder / f"{self.topic}-{number}.{suffix}"

    def start_member(self, number):
        command = self.client.member(self.topic, self.group, number)
        with (
            self._file(number, "records").open("ab") as records,
            self._file(number, "errors").open("ab") as errors,
        ):
            self.members[number] = subprocess.Popen(command, stdout=records, stderr=errors)

    def stop_member(self, number):
        member = self.members[number]
        expect(member.poll() is None, f"member {number} of {self.group} has exited")
        member.terminate()
        member.wait(PATIENCE_SECONDS)
        del self.members[number]

    def kill_members(self):
        for member in self.members.values():
            member.kill()
            member.wait()

    def await_even_shares(self):
        """Returns the members' ids."""
        shares = {}

        def observe():
            nonlocal shares
            shares = wire.assignments(self.stage, self.group)
            return list(map(len, shares.values())), sorted(itertools.chain(*shares.values()))

        count = len(self.members)
        expected = [PARTITION_COUNT // count] * count, list(range(PARTITION_COUNT))
        await_equal(f"the shares of {self.group}", observe, expected)
        return set(shares)

    def consumed(self, number):
        path = self._file(number, "records")
        return path.read_text().splitlines() if path.exists() else []

    def pass_records(self):
        """Every member gets some, none is lost or repeated, and the group commits them all."""
        before = {number: len(self.consumed(number)) for number in self.members}
        values = [f"record-{len(self.produced) + i}" for i in range(RECORDS_PER_ROUND)]
        lines = "".join(f"{self.client.keyed_line(value)}\n" for value in values)
        run(self.client.keyed_producer(self.topic), input=lines)
        self.produced += values

        await_equal(
            f"the sum of the offsets of {self.group}",
            lambda: sum(wire.committed_offsets(self.stage, self.group) or []),
            len(self.produced),
        )

        def lost_and_repeated():
            seen, sent = Counter(self.consumed(1) + self.consumed(2)), Counter(self.produced)
            return (sent - seen).total(), 0 if self.client.may_repeat else (seen - sent).total()

        await_equal(f"records lost and repeated by {self.group}", lost_and_repeated, (0, 0))
        for number, count in before.items():
            expect(len(self.consumed(number)) > count, f"member {number} of {self.group} idled")

    def generations(self):
        logs = "".join(broker.log.read_text() for broker in self.stage.brokers)
        return re.findall(rf"group {self.group}: generation (\d+)", logs)

    def grow(self):
        self.start_member(len(self.members) + 1)
        self.await_even_shares()
        self.pass_records()

    def shrink(self):
        self.stop_member(2)
        self.await_even_shares()
        self.pass_records()

    def restart_static_leader(self):
        old_ids, generations = self.await_even_shares(), self.generations()
        self.stop_member(1)
        self.start_member(1)
        await_equal("new member ids", lambda: len(self.await_even_shares() - old_ids), 1)
        self.pass_records()
        expect(generations and self.generations() == generations, f"{self.group} rebalanced")


def together(actions):
    with ThreadPoolExecutor(len(actions)) as pool:
        for outcome in [pool.submit(action) for action in actions]:
            outcome.result()


def check_tool_describes(stage, troupe):
    listed = run(stage.kafka_tool("consumer-groups", "--list")).split()
    expect(troupe.group in listed, f"{troupe.group} is not among {listed}")
    table = run(stage.kafka_tool("consumer-groups", "--describe", "--group", troupe.group))
    lags = re.findall(rf"^{troupe.group} +{troupe.topic} +\d+ +\d+ +\d+ +(\d+) ", table, re.M)
    expect(lags == ["0"] * PARTITION_COUNT, f"expected no lag in:\n{table}")


def perform(stage, coordinator, dynamic, static):
    troupes = dynamic + static
    # Live members could make up for lost offsets by committing again. This group has none.
    bystander = group_coordinated_by(stage, coordinator, "bystander")
    offsets = list(range(7, 7 + PARTITION_COUNT))

    with step("every client produces, consumes in a group and commits"):
        together([troupe.grow for troupe in troupes])
    with step("a second member takes half of the partitions"):
        together([troupe.grow for troupe in troupes])
    with step("a static member restarts without a rebalance, and a dynamic one leaves"):
        together([t.restart_static_leader for t in static] + [t.shrink for t in dynamic])
    with step("groups and offsets outlive their coordinator"):
        wire.commit_offsets(stage, bystander, troupes[0].topic, offsets)
        stage.control("kill", coordinator.name)
        await_equal("offsets", lambda: wire.committed_offsets(stage, bystander), offsets)
        for troupe in troupes:
            wire.await_whole_isrs(stage, troupe.topic)
        together([troupe.pass_records for troupe in troupes])
    with step("kafka-consumer-groups.sh lists and describes"):
        check_tool_describes(stage, troupes[0])
    with step("the coordinator returns to the offsets topic's ISRs"):
        stage.control("start", coordinator.name)
        wire.await_whole_isrs(stage, OFFSETS_TOPIC)


def check_groups(stage):
    wire.await_whole_isrs(stage, OFFSETS_TOPIC)
    coordinator = wire.coordinator(stage, "any")
    dynamic = [Troupe(stage, kind(stage), coordinator) for kind in DYNAMIC_CLIENTS]
    static = [Troupe(stage, kind(stage), coordinator) for kind in STATIC_CLIENTS]
    try:
        perform(stage, coordinator, dynamic, static)
    finally:
        for troupe in dynamic + static:
            troupe.kill_members()
