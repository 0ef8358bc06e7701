"""Fetch, ListOffsets and OffsetForLeaderEpoch."""

from functools import partial

from tests.differential.batches import batch
from tests.differential.scene import THEN, case

MIB = 1 << 20


def wanted(topic, offset=0, index=0, **fields):
    partition = {"partition": index, "fetch_offset": offset, "partition_max_bytes": MIB} | fields
    return topic.named("topic", partitions=[partition])


def fetch(s, topic, label, offset=0, index=0, fields=None, **request):
    return s.check(label, topics=[wanted(topic, offset, index, **fields or {})], **request)


def list_offset(s, topic, label, timestamp, index=0, fields=None, **request):
    partition = {"partition_index": index, "timestamp": timestamp} | (fields or {})
    topics = [{"name": topic.name, "partitions": [partition]}]
    return s.check(label, replica_id=-1, topics=topics, **request)


@case("Fetch")
def reading(s):
    read = partial(fetch, s, s.sample())
    read("all")
    read("from inside a batch", 4)
    read("at the end", 6)
    read("at the end, with a wait", 6, max_wait_ms=50, min_bytes=1)
    read("read_committed", isolation_level=1)
    read("read_committed at the end", 6, isolation_level=1)
    read("a partition's limit below the first batch", fields={"partition_max_bytes": 1})
    read("a partition's limit inside the second batch", fields={"partition_max_bytes": 150})
    read("a total limit below the first batch", max_bytes=1)
    read("an empty partition", index=1, to=2)
    read("a rack", rack_id="nowhere")
    s.check("no topics")


@case("Fetch")
def failing_to_read(s):
    read = partial(fetch, s, s.sample())
    read("past the end", 7)
    read("a negative offset", -1)
    read("an unknown partition", index=9)
    read("no replica", index=2)
    read("a follower", index=1)
    fetch(s, s.absent_topic(), "an unknown topic")
    if s.version >= 9:
        read("the leader's epoch", fields={"current_leader_epoch": 0})
        read("a later epoch", fields={"current_leader_epoch": 5})
    if s.version >= 12:
        read("a log that agrees", 3, fields={"last_fetched_epoch": 0})
        read("a log that has diverged", 9, fields={"last_fetched_epoch": 0})
        read("a log of a later epoch", 3, fields={"last_fetched_epoch": 4})


@case("Fetch")
def waiting_for_records(s):
    topic = s.topic()
    waiting = s.send(topics=[wanted(topic)], max_wait_ms=30_000, min_bytes=1)
    s.produce(topic, batch([THEN], "zstd"))
    s.keep("what came during the wait", waiting.answer())
    replica = {"replica_id": 3, "replica_state": {"replica_id": 3}}
    fetch(s, topic, "a replica's id", **replica)


@case("Fetch", since=7)
def sessions(s):
    topic = s.topic(on=[(1,), (1,)])
    s.produce(topic, batch([THEN]))
    session = fetch(s, topic, "a new session", session_epoch=0)["session_id"]
    step = partial(s.check, session_id=session)
    step("nothing new", session_epoch=1, topics=[wanted(topic, 1)])
    step("an added partition", session_epoch=2, topics=[wanted(topic, index=1)])
    s.produce(topic, batch([THEN]))
    step("new records", session_epoch=3)
    forgotten = [topic.named("topic", partitions=[0])]
    step("a forgotten partition", session_epoch=4, forgotten_topics_data=forgotten)
    step("a wrong epoch", session_epoch=9)
    step("the end of the session", session_epoch=-1, topics=[wanted(topic, 2)])
    step("a session that has ended", session_epoch=5)


@case("ListOffsets")
def offsets(s):
    find = partial(list_offset, s, s.sample())
    find("the end", -1)
    find("the start", -2)
    find("the end of an empty partition", -1, index=1, to=2)
    find("the start of an empty partition", -2, index=1, to=2)
    find("read_committed", -1, isolation_level=1)
    find("a follower", -1, index=1)
    find("no replica", -1, index=2)
    find("an unknown partition", -1, index=9)
    list_offset(s, s.absent_topic(), "an unknown topic", -1)
    twice = [{"partition_index": 0, "timestamp": -1}] * 2
    s.check("a repeat", replica_id=-1, topics=[{"name": s.sample().name, "partitions": twice}])


@case("ListOffsets", since=1)
def offsets_by_time(s):
    find = partial(list_offset, s, s.sample())
    for delta in (-5, 0, 15, 31, 50, 91):
        find(f"{delta} ms after the first record", THEN + delta)
    find("a time in an empty partition", THEN, index=1, to=2)
    for special in range(-3, -8, -1):
        find(f"the special time {special}", special)
    find("the highest time of an empty partition", -3, index=1, to=2)
    if s.version >= 4:
        find("the leader's epoch", -1, fields={"current_leader_epoch": 0})
        find("a later epoch", -1, fields={"current_leader_epoch": 5})


@case("OffsetForLeaderEpoch")
def epochs(s):
    def find(label, epoch, index=0, name=None, current=-1, **request):
        partition = {"partition": index, "leader_epoch": epoch, "current_leader_epoch": current}
        topics = [{"topic": name or s.sample().name, "partitions": [partition]}]
        s.check(label, replica_id=-1, topics=topics, **request)

    find("the current epoch", 0)
    find("a later epoch", 1)
    find("no epoch", -1)
    find("an empty partition", 0, index=1, to=2)
    find("a client that is ahead", 0, current=5)
    find("a follower", 0, index=1)
    find("no replica", 0, index=2)
    find("an unknown partition", 0, index=9)
    find("an unknown topic", 0, name=s.name("absent"))
