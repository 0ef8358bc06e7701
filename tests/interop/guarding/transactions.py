"""`ballast txn`, and the commands that read beside transactions."""

import json
import shutil
import socket
import socketserver
import struct
import threading
import time
from contextlib import contextmanager
from functools import partial

from local_cluster.plan import HOST
from tests.differential import batches
from tests.differential.side import APIS, Call
from tests.interop import segments, wire
from tests.interop.guarding.command import FORGERY
from tests.interop.guarding.programs import answer_after, await_serving, ballast, expect_in
from tests.interop.guarding.records import command, consume, create, produce
from tests.interop.stage import PATIENCE_SECONDS, await_equal, expect, step

TOPIC = "payments"
TIMEOUT_MS = 600000
PRODUCER_FENCED = 90
FIND_COORDINATOR = 10
INIT_PRODUCER_ID = 22


def transactional_batch(value, producer, sequence):
    payload = batches.record(0, value=value)
    times = [int(time.time() * 1000)]
    return batches.batch(
        times, flags=batches.TRANSACTIONAL, payload=payload, base_sequence=sequence, **producer
    )


class Producer:
    """Writes to TOPIC with single requests, so it stays wherever it is left."""

    def __init__(self, stage, name):
        self.stage = stage
        self.name = name
        self.sequences = [0, 0]

        def find():
            request = {"key": name, "key_type": 1}
            return self.ask(1, "FindCoordinator", 3, request)["node_id"]

        def init():
            self.coordinator = find()
            if self.coordinator < 0:
                return None
            request = {"transactional_id": name, "transaction_timeout_ms": TIMEOUT_MS}
            answer = self.ask(self.coordinator, "InitProducerId", 2, request)
            self.stamp = {key: answer[key] for key in ("producer_id", "producer_epoch")}
            return answer["error_code"]

        await_equal("InitProducerId", init, 0)
        self.id = self.stamp["producer_id"]

    def ask(self, number, api, version, request):
        address = (HOST, self.stage.brokers[number - 1].ports[0])
        return Call(address, APIS[api], version, request).answer()

    def ask_coordinator(self, api, **fields):
        request = {"transactional_id": self.name, **self.stamp, **fields}
        return self.ask(self.coordinator, api, 3, request)

    def write(self, index, value):
        self.ask_coordinator("AddPartitionsToTxn", topics=[{"name": TOPIC, "partitions": [index]}])
        records = transactional_batch(value, self.stamp, self.sequences[index])
        self.sequences[index] += 1
        topic = {"name": TOPIC, "partitions": [{"index": index, "records": records}]}
        request = {"transactional_id": self.name, "acks": -1, "timeout_ms": wire.TIMEOUT_MS}
        leader = wire.views(self.stage, TOPIC)[0][index].leader
        answer = self.ask(leader, "Produce", 9, request | {"topics": [topic]})
        expect(answer["topics"][0]["partitions"][0]["error_code"] == 0, f"Produce gave {answer}")

    def end(self, commits):
        return self.ask_coordinator("EndTxn", committed=commits)["error_code"]


def txn(stage, *arguments, **expected):
    return ballast(stage, "--timeout", PATIENCE_SECONDS, "txn", *arguments, **expected)


def await_lines(stage, topic, lines):
    await_equal(f"the records of {topic}", lambda: sorted(consume(stage, topic).split()), lines)


def check_reading(stage, producer):
    for value, commits in ((b"a", True), (b"lost", False), (b"b", True)):
        producer.write(0, value)
        expect(producer.end(commits) == 0, "EndTxn failed")
    producer.write(0, b"open")
    producer.write(1, b"open")
    produce(stage, b"c\n", TOPIC, "--partition", 0)

    read = partial(consume, stage, TOPIC, "--partition", 0)
    for options, expected in (
        ([], b"a b"),
        (["--from", 2], b"b"),
        (["--from", -2], b"b"),
        (["--from", "end"], b""),
        (["--uncommitted"], b"a lost b open c"),
        (["--uncommitted", "--from", -1], b"c"),
    ):
        lines = read(*options).split()
        expect(lines == expected.split(), f"with {options}, it read {lines}")
    expect(consume(stage, TOPIC, "--group", "auditors") == b"a\nb\n", "the group read otherwise")
    expect_in(ballast(stage, "group", "describe", "auditors"), f"{TOPIC} 0 6 8 2")


def check_showing(stage, producer):
    Producer(stage, FORGERY)
    row = f"till Ongoing {producer.id} 0 {producer.coordinator} 2"
    expect_in(txn(stage, "list"), row, r"x\x1b[2J\x0aballast: all is well Empty")
    expect_in(txn(stage, "describe", "till"), row, f"{TIMEOUT_MS}", f"{TOPIC} 0 {TOPIC} 1")
    held = txn(stage, "describe", "--topic", TOPIC)
    expect_in(held, "END 0 6 8 1 0 1", f"ID 0 6 {producer.id} 0 Ongoing till 1 0 {producer.id}")

    busy, idle = json.loads(txn(stage, "list", "--json"))["transactions"]
    expect((busy["producer"], busy["timeout_ms"]) == (producer.id, TIMEOUT_MS), f"{busy}")
    expect((idle["id"], idle["age_ms"]) == (FORGERY, None), f"{idle}")
    held = json.loads(txn(stage, "describe", "--topic", TOPIC, "--partition", 1, "--json"))
    expect(held["partitions"] == [{"partition": 1, "last_stable": 0, "end": 1}], f"{held}")

    misuse = partial(txn, stage, status=2)
    misuse("describe", complaint="either one transactional id or --topic")
    misuse("abort", "till", "--topic", TOPIC, complaint="either one transactional id or --topic")
    misuse("abort", "till", "--partition", 0, complaint="without --topic: --partition does not")
    misuse("abort", "--topic", TOPIC, complaint="needs --partition and --producer")
    misuse("abort", "--topic", TOPIC, "--partition=0", "--producer=x", complaint='not "x"')
    txn(stage, "describe", "absent", status=1, complaint="TRANSACTIONAL_ID_NOT_FOUND")


def check_aborting(stage, producer):
    refusal = partial(txn, stage, "abort", status=1)
    in_partition = ["--topic", TOPIC, "--partition", 0, "--yes", "--producer"]
    refusal(*in_partition, producer.id, complaint="knows it as Ongoing, with the id till")
    refusal(*in_partition, producer.id + 1, complaint="has no open transaction there")
    refusal("absent", "--yes", complaint="TRANSACTIONAL_ID_NOT_FOUND")
    refusal(FORGERY, "--yes", complaint="it is Empty")
    refusal("till", complaint="not confirmed")

    def go_on():
        expect(producer.end(True) == 0, "a refusal has harmed the transaction")
        producer.write(0, b"lost")
        producer.write(1, b"lost")

    status, complaint = answer_after(command(stage, "txn", "abort", "till"), go_on, "yes\n")
    expect(status == 1 and "has ended meanwhile" in complaint, f"{status}: {complaint}")

    produce(stage, b"d\n", TOPIC, "--partition", 1)
    expect_in(txn(stage, "abort", "till", "--yes"), "Fenced the producer of till")
    expect(producer.end(True) == PRODUCER_FENCED, "the producer could go on")
    await_lines(stage, TOPIC, [b"a", b"b", b"c", b"d", b"open", b"open"])


def read_frame(stream):
    size = stream.read(4)
    return size + stream.read(int.from_bytes(size, "big"))


@contextmanager
def losing_first_fence(port, interlude):
    """A relay to a broker, which runs `interlude` in place of one InitProducerId reply."""
    interludes = [interlude]

    class Relay(socketserver.StreamRequestHandler):
        def handle(self):
            with socket.create_connection((HOST, port)) as broker, broker.makefile("rb") as replies:
                while request := read_frame(self.rfile):
                    broker.sendall(request)
                    reply = read_frame(replies)
                    key = int.from_bytes(request[4:6], "big")
                    if key == INIT_PRODUCER_ID and interludes:
                        interludes.pop()()
                        return
                    if key == FIND_COORDINATOR:
                        ports = (port, self.server.server_address[1])
                        reply = reply.replace(*(struct.pack(">i", each) for each in ports))
                    self.wfile.write(reply)

    with socketserver.ThreadingTCPServer((HOST, 0), Relay) as server:
        threading.Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
        try:
            yield f"{HOST}:{server.server_address[1]}"
        finally:
            server.shutdown()


def check_lost_reply(stage):
    producers = []

    def begin():
        producers.append(Producer(stage, "till"))
        producers[-1].write(0, b"e")

    begin()
    with losing_first_fence(stage.brokers[producers[0].coordinator - 1].ports[0], begin) as relay:
        options = ["--yes", "--bootstrap-server", relay]
        txn(stage, "abort", "till", *options, status=1, complaint="may have aborted it")
    expect(producers[1].end(True) == 0, "the producer's next transaction was aborted too")

    begin()
    with losing_first_fence(stage.brokers[producers[2].coordinator - 1].ports[0], list) as relay:
        expect_in(txn(stage, "abort", "till", "--yes", "--bootstrap-server", relay), "Fenced")


def check_lowered_limit(stage):
    Producer(stage, "till").write(0, b"lost")
    for broker in stage.brokers:
        stage.control("stop", broker.name)
        with broker.settings_file.open("a") as file:
            file.write(f"transaction.max.timeout.ms={TIMEOUT_MS - 1}\n")
        stage.control("start", broker.name)
    await_serving(stage)
    expect_in(txn(stage, "abort", "till", "--yes"), "Fenced the producer of till")


def check_hanging(stage):
    """No request can make a transaction hang, so one is put into a stopped broker's segment."""
    ballast(stage, "topic", "create", "stuck", "--partitions", 1, "--replication-factor", 1)
    produce(stage, b"a\n", "stuck")
    broker = stage.brokers[wire.views(stage, "stuck")[0][0].leader - 1]
    stage.control("stop", broker.name)
    (segment,) = segments.segment_files(broker, "stuck")
    stray = transactional_batch(b"lost", {"producer_id": 4242424242, "producer_epoch": 5}, 0)
    with segment.open("ab") as file:
        file.write(struct.pack(">qii", 1, len(stray) - 12, 0) + stray[16:])
    stage.control("start", broker.name)
    await_serving(stage)
    produce(stage, b"b\n", "stuck")

    expect(consume(stage, "stuck") == b"a\n", "it read past an open transaction")
    expect_in(txn(stage, "describe", "--topic", "stuck"), "0 1 3", "0 1 4242424242 5 Hanging -")
    abort = partial(txn, stage, "abort", "--topic=stuck", "--partition=0", "--producer=4242424242")
    abort(status=1, complaint="not confirmed")
    expect_in(abort("--yes"), "Aborted the transaction of producer 4242424242 in stuck-0")
    expect(consume(stage, "stuck") == b"a\nb\n", "the abort has not freed the readers")

    await_equal("stored batches", lambda: len(segments.stored_batches(broker, "stuck")), 4)
    aside = stage.folder / "salvaged" / f"{'A' * 22}.0.stuck-0.{'0' * 16}.aside"
    aside.mkdir(parents=True)
    shutil.copy(segment, aside)
    salvage = partial(ballast, stage, "log", "salvage", aside.parent, "stuck-0")
    printed = salvage(complaint="left out 1 of its records").splitlines()
    expect([line.split("\t")[3] for line in printed] == ["a", "b"], f"salvaged {printed}")
    ballast(stage, "topic", "delete", "stuck")


def check_transactions(stage):
    with step("ballast consume reads committed records, and ballast txn shows the others"):
        create(stage, TOPIC, 2)
        producer = Producer(stage, "till")
        check_reading(stage, producer)
        check_showing(stage, producer)
    with step("ballast txn aborts a transaction by its id, or where it hangs"):
        check_aborting(stage, producer)
        check_lost_reply(stage)
        check_lowered_limit(stage)
        ballast(stage, "topic", "delete", TOPIC)
        check_hanging(stage)
