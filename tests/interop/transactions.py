"""Java's transactions in both versions of the protocol, and kafka-transactions.sh."""

import re

from tests.interop import clients, segments, wire
from tests.interop.guarding.programs import expect_in
from tests.interop.player import Player
from tests.interop.stage import await_equal, expect, step
from tests.interop.tools import dump_log

TOPIC = "transacted"


class Transactor(Player):
    """A Java producer that is told each step."""

    def __init__(self, client, topic):
        super().__init__(client.stage, f"{client.name}.{topic}")
        self.id = f"{topic}-{client.name}"
        self.start(client.transactor(topic, self.id))

    def do(self, *lines):
        count = len(self.printed()) + len(lines)
        self.feed(lines)

        def count_done():
            self.check_alive()
            return len(self.printed())

        await_equal(f"steps of {self.name}", count_done, count)

    def check_fenced(self):
        self.feed(["commit"])
        await_equal(f"{self.name} has ended", self.has_exited, True)
        expect_in(self.complaints(), "ProducerFencedException")


def tool(stage, *arguments):
    return stage.run_tool("transactions", *arguments)


def on_partition(stage, verb, *arguments):
    return tool(stage, verb, "--topic", TOPIC, "--partition", "0", *arguments)


def values(stage, isolation="read_committed"):
    return [record.value for record in clients.Kcat(stage).records(TOPIC, isolation)]


def await_values(stage, text):
    await_equal("committed values", lambda: values(stage), text.split())


def described(stage, transactor):
    """By the titles of the tool's columns."""
    titles, row = tool(stage, "describe", "--transactional-id", transactor.id).splitlines()
    return dict(zip(titles.split(), map(str.strip, row.split("\t")), strict=False))


def check_outcomes(stage, new, old):
    new.do("begin", "a", "commit", "begin", "b", "flush", "abort", "begin", "c", "commit")
    old.do("begin", "d", "commit", "begin", "e", "flush", "abort", "begin", "f", "commit")
    await_values(stage, "a c d f")
    written = values(stage, "read_uncommitted")
    expect(written == list("abcdef"), f"read_uncommitted gave {written}")
    epochs = [described(stage, each)["ProducerEpoch"] for each in (new, old)]
    expect(epochs == ["3", "0"], f"only the second version has an epoch a transaction: {epochs}")


def check_markers_are_read(stage):
    await_equal("stored records", lambda: segments.stored_record_counts(stage, TOPIC), [12] * 3)
    text = dump_log(stage, segments.segment_files(stage.brokers[0], TOPIC), "--print-data-log")
    markers = sorted(re.findall(r"endTxnMarker: (\w+) coordinatorEpoch: \d+", text))
    expect(markers == ["ABORT"] * 2 + ["COMMIT"] * 4, f"unexpected markers:\n{text}")


def check_descriptions(stage, new, old):
    start = wire.end_offsets(stage, TOPIC)[0]
    new.do("begin", "g", "flush")
    old.do("begin", "h", "commit")
    facts = described(stage, new)
    is_right = (facts["TransactionState"], facts["TopicPartitions"]) == ("Ongoing", f"{TOPIC}-0")
    expect(is_right, f"unexpected description: {facts}")
    listing = f"{new.id} {facts['CoordinatorId']} {facts['ProducerId']} Ongoing"
    expect_in(tool(stage, "list"), listing, old.id)
    matching = tool(stage, "list", "--transactional-id-pattern", ".*java-4")
    expect(new.id in matching and old.id not in matching, f"unexpected matches:\n{matching}")

    table = on_partition(stage, "describe-producers")
    rows = re.findall(r"^(\d+)\s.*\s(\d+)\s*$", table, re.M)
    expect(rows == [(facts["ProducerId"], str(start))], f"unexpected open transactions:\n{table}")
    hanging = on_partition(stage, "find-hanging", "--max-transaction-timeout", "0")
    expect(hanging.split()[-1] == "Duration(min)", f"its coordinator knows this one:\n{hanging}")
    await_values(stage, "a c d f")


def check_termination(stage, new):
    tool(stage, "forceTerminateTransaction", "--transactionalId", new.id)
    await_values(stage, "a c d f h")
    new.check_fenced()


def check_abort(stage, old):
    start = wire.end_offsets(stage, TOPIC)[0]
    old.do("begin", "i", "flush")
    on_partition(stage, "abort", "--start-offset", start)
    expect(wire.is_stable(stage, TOPIC), "the transaction is still open")
    old.check_fenced()
    await_values(stage, "a c d f h")


def check_transactions(stage):
    wire.create_topic(stage, TOPIC, 1)
    with (
        Transactor(clients.Java(stage), TOPIC) as new,
        Transactor(clients.OldJava(stage), TOPIC) as old,
    ):
        with step("Java 4 and Java 3 commit and abort, and a reader gets what they committed"):
            check_outcomes(stage, new, old)
        with step("kafka-dump-log.sh reads the markers"):
            check_markers_are_read(stage)
        with step("kafka-transactions.sh lists and describes an open transaction"):
            check_descriptions(stage, new, old)
        with step("kafka-transactions.sh terminates it, which fences its producer"):
            check_termination(stage, new)
        with step("kafka-transactions.sh aborts another by its offset, which does too"):
            check_abort(stage, old)
    wire.delete_topic(stage, TOPIC)
