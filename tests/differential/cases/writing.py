"""Produce, InitProducerId, DescribeProducers and DeleteRecords."""

from functools import partial

from tests.differential.batches import (
    CODECS,
    CONTROL,
    LOG_APPEND_TIME,
    TRANSACTIONAL,
    batch,
    compress,
    record,
)
from tests.differential.cases.reading import fetch, list_offset
from tests.differential.scene import THEN, TIMEOUT_MS, Topic, case, succeeds

DAY_MS = 86_400_000
ONE = batch([THEN])
FIRST_OF_PRODUCER = {"producer_id": 5, "producer_epoch": 0, "base_sequence": 0}


def produce(s, topic, label, records, index=0, **request):
    data = topic.named(partitions=[{"index": index, "records": records}])
    return s.check(label, **{"acks": -1, "timeout_ms": TIMEOUT_MS, "topics": [data]} | request)


def new_producer(s):
    return s.ask("InitProducerId", until=succeeds)["producer_id"]


def stamped(producer_id, sequence, epoch=0, count=1):
    stamp = {"producer_id": producer_id, "producer_epoch": epoch, "base_sequence": sequence}
    return batch([THEN + i for i in range(count)], **stamp)


@case("Produce", until=2)
def old_versions(s):
    produce(s, s.absent_topic(), "a version for the old record formats", ONE)


@case("Produce", since=3)
def good_batches(s):
    topic = s.topic(on=[(1, 2)])
    write = partial(produce, s, topic)
    for codec in CODECS:
        write(codec, batch([THEN, THEN + 5], codec))
    write("no highest timestamp", batch([THEN, THEN + 5], max_timestamp=-1))
    write("a null key and value", batch([THEN], payload=record(0, key=None, value=None)))
    write("acks=1", ONE, acks=1)
    silent = [topic.named(partitions=[{"index": 0, "records": ONE}])]
    s.keep("acks=0", s.send(acks=0, topics=silent).hang_up())
    end = 15 if s.version >= 7 else 13
    list_offset(s, topic, "the end", -1, api="ListOffsets", until=ends_at(end))
    fetch(s, topic, "what was stored", api="Fetch")


def ends_at(offset):
    return lambda answer: answer["topics"][0]["partitions"][0]["offset"] == offset


@case("Produce", since=3)
def wrong_addresses(s):
    sample, absent = s.sample(), s.absent_topic()
    produce(s, absent, "an unknown topic", ONE)
    produce(s, sample, "an unknown partition", ONE, index=9)
    produce(s, sample, "a negative partition", ONE, index=-1)
    produce(s, sample, "a follower", ONE, index=1)
    produce(s, sample, "no replica", ONE, index=2)
    produce(s, sample, "bad acks", ONE, acks=2)
    produce(s, absent, "acks=0 that fails", ONE, acks=0)
    s.check("no topics", acks=1)
    s.coordinator(s.name("group"))
    offsets = s.do("Metadata", topics=[{"name": "__consumer_offsets"}])["topics"][0]
    internal = Topic(offsets["name"], offsets["topic_id"])
    produce(s, internal, "an internal topic", ONE)


@case("Produce", since=3)
def bad_batches(s):
    """Null records are left out, since Kafka never answers them."""
    write = partial(produce, s, s.topic(settings={"max.message.bytes": "300"}))
    two = [THEN, THEN]
    write("a wrong CRC", ONE[:-1] + b"\x7f")
    write("too large", batch([THEN] * 20))
    write("empty records", b"")
    write("a batch cut short", ONE[:-5])
    write("two batches", ONE + ONE)
    write("an old magic", batch([THEN], magic=1))
    write("an unknown magic", batch([THEN], magic=3))
    write("an unknown codec", batch([THEN], flags=7))
    write("no records", batch([THEN], payload=b"", record_count=0, last_offset_delta=-1))
    write("a span that is not the count", batch(two, last_offset_delta=5))
    write("fewer records than the count", batch(two, payload=record(0)))
    write("more records than the count", batch([THEN], payload=record(0) + record(1)))
    write("a control batch", batch([THEN], flags=CONTROL))
    write("a producer without a sequence", batch([THEN], producer_id=5, producer_epoch=0))
    write("a time far ahead", batch([THEN, THEN + DAY_MS]))
    write("bad gzip", batch([THEN], "gzip", payload=b"not gzip"))
    write("gaps in compressed offsets", batch(two, "gzip", payload=gzipped(record(0), record(2))))
    write("a transactional batch", batch([THEN], flags=TRANSACTIONAL, **FIRST_OF_PRODUCER))
    write("bytes after the batch", ONE + b"xyz")
    write("gaps in plain offsets", batch(two, payload=record(0) + record(2)))
    write("the LogAppendTime flag", batch([THEN], flags=LOG_APPEND_TIME))


def gzipped(*records):
    return compress("gzip", b"".join(records))


@case("Produce", since=3)
def idempotence(s):
    topic = s.topic()
    write = partial(produce, s, topic)
    producer = new_producer(s)
    write("the first", stamped(producer, 0, count=2))
    write("a repeat", stamped(producer, 0, count=2))
    write("a gap", stamped(producer, 5))
    write("an overlap", stamped(producer, 1, count=2))
    s.produce(topic, *(stamped(producer, sequence) for sequence in range(2, 7)))
    write("the oldest repeat", stamped(producer, 2))
    write("too old a repeat", stamped(producer, 0, count=2))
    write("a new epoch that does not start at 0", stamped(producer, 7, epoch=1))
    write("a new epoch", stamped(producer, 0, epoch=1))
    write("an old epoch", stamped(producer, 7))
    write("an unknown producer", stamped(new_producer(s), 9))


@case("Produce", since=3)
def settings_of_the_topic(s):
    settings = {"message.timestamp.type": "LogAppendTime", "compression.type": "gzip"}
    stamping = s.topic("stamping", settings=settings)
    produce(s, stamping, "LogAppendTime", batch([THEN - DAY_MS]))
    fetch(s, stamping, "what was stamped and compressed", api="Fetch")

    compacted = s.topic("compacted", settings={"cleanup.policy": "compact"})
    payload = record(0) + record(1, key=None) + record(2, key=None)
    produce(s, compacted, "no keys for compaction", batch([THEN] * 3, payload=payload))


@case("InitProducerId")
def producer_ids(s):
    first = s.check("a new id", until=succeeds)["producer_id"]
    s.check("another")
    s.check("an empty transactional id", transactional_id="", transaction_timeout_ms=1000)
    if s.version >= 3:
        s.check("a new epoch", producer_id=first, producer_epoch=0)
        s.check("an id without an epoch", producer_id=first)
        s.check("an epoch without an id", producer_epoch=0)


@case("DescribeProducers")
def producers(s):
    topic = s.topic(on=[(1, 2), (1, 2)])
    first, second = new_producer(s), new_producer(s)
    s.produce(topic, stamped(first, 0, count=3), stamped(second, 0, epoch=4), ONE)
    asked = [
        {"name": topic.name, "partition_indexes": [0, 1, 9]},
        {"name": s.name("absent"), "partition_indexes": [0]},
        {"name": "a b", "partition_indexes": [0]},
    ]
    for broker_id, role in enumerate(("the leader", "a follower", "no replica"), 1):
        s.check(role, to=broker_id, topics=asked)
    s.check("a repeat", topics=[{"name": topic.name, "partition_indexes": [1, 1]}])


@case("DeleteRecords")
def deleting_records(s):
    topic = s.topic(on=[(1, 2), (2, 1)])
    s.produce(topic, batch([THEN] * 3), batch([THEN] * 3))

    def delete(label, offset, name=topic.name, index=0):
        partitions = [{"partition_index": index, "offset": offset}]
        s.check(label, topics=[{"name": name, "partitions": partitions}], timeout_ms=TIMEOUT_MS)

    delete("inside a batch", 4)
    list_offset(s, topic, "the start", -2, api="ListOffsets")
    fetch(s, topic, "below the start", offset=3, api="Fetch")
    fetch(s, topic, "at the start", offset=4, api="Fetch")
    delete("what is gone already", 1)
    delete("past the end", 7)
    delete("a negative offset", -2)
    delete("all", -1)
    delete("a follower", 0, index=1)
    delete("an unknown partition", 0, index=9)
    delete("an unknown topic", 0, name=s.name("absent"))
    compacted = s.topic("compacted", settings={"cleanup.policy": "compact"})
    delete("a compacted topic", 0, name=compacted.name)
