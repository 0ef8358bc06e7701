"""Transactions under both protocols: their coordinator, their records and their offsets."""

import copy
import time
from collections import Counter
from functools import partial

from tests.differential.batches import TRANSACTIONAL, batch
from tests.differential.cases.classic_groups import Group, finish_rebalance
from tests.differential.cases.consumer_groups import Member, prompt_group
from tests.differential.cases.offsets import check_offsets, committing
from tests.differential.cases.reading import fetch, list_offset
from tests.differential.cases.writing import ONE, produce
from tests.differential.scene import THEN, TIMEOUT_MS, case, errors_in, succeeds

TRANSACTION = 1
READ_COMMITTED = 1

# COORDINATOR_LOAD_IN_PROGRESS, COORDINATOR_NOT_AVAILABLE and CONCURRENT_TRANSACTIONS.
PASSING_ERRORS = {14, 15, 51}

# From these on, a write adds its own partition and each transaction has an epoch of its own.
SECOND_PROTOCOL = {"Produce": 12, "EndTxn": 5, "TxnOffsetCommit": 5}


def is_settled(answer):
    return not errors_in(answer) & PASSING_ERRORS


class Producer:
    """It has the second protocol if the case's version is one of that."""

    def __init__(self, s, suffix="id", timeout_ms=TIMEOUT_MS):
        self.s = s
        self.id = s.name(suffix)
        self.timeout_ms = timeout_ms
        self.is_second = s.version >= SECOND_PROTOCOL.get(s.api.title, 99)
        keys = {"coordinator_keys": [self.id], "key_type": TRANSACTION}
        found = s.ask("FindCoordinator", until=succeeds, **keys)
        self.coordinator = found["coordinators"][0]["node_id"]
        self.stranger = self.coordinator % 3 + 1
        self.start()

    def _ask(self, api, **request):
        version = SECOND_PROTOCOL[api] - (not self.is_second) if api in SECOND_PROTOCOL else None
        return self.s.ask(api, until=succeeds, version=version, **request)

    def _take_epoch(self, answer):
        self.producer_id, self.epoch = answer["producer_id"], answer["producer_epoch"]
        self.sequences = Counter()

    def starting(self, **fields):
        own = {"transactional_id": self.id, "transaction_timeout_ms": self.timeout_ms}
        return own | {"to": self.coordinator} | fields

    def start(self):
        """As a new instance. Returns the one that this fences."""
        zombie = copy.copy(self)
        self._take_epoch(self._ask("InitProducerId", **self.starting()))
        return zombie

    def claim(self, **fields):
        own = {"producer_id": self.producer_id, "producer_epoch": self.epoch}
        return own | {"transactional_id": self.id, "to": self.coordinator} | fields

    def add(self, topic, index=0):
        if not self.is_second:
            topics = [{"name": topic.name, "partitions": [index]}]
            self._ask("AddPartitionsToTxn", **self.claim(topics=topics))

    def next_batch(self, topic, index=0, **overrides):
        own = {"producer_id": self.producer_id, "producer_epoch": self.epoch}
        own["base_sequence"] = self.sequences[topic, index]
        return batch([THEN], flags=TRANSACTIONAL, **own | overrides)

    def write(self, topic, index=0):
        """To a partition that broker 1 leads."""
        self.add(topic, index)
        data = topic.named(partitions=[{"index": index, "records": self.next_batch(topic, index)}])
        self._ask(
            "Produce", transactional_id=self.id, acks=-1, timeout_ms=TIMEOUT_MS, topics=[data]
        )
        self.sequences[topic, index] += 1

    def add_group(self, group):
        if not self.is_second:
            self._ask("AddOffsetsToTxn", **self.claim(group_id=group.id))

    def commit_offset(self, group, offset):
        self.add_group(group)
        topics = committing(self.s.sample(), offset)
        self._ask("TxnOffsetCommit", **self.claim(topics=topics, **group.address))

    def end(self, commits):
        self.note_end(self._ask("EndTxn", **self.claim(committed=commits)), commits)

    def note_end(self, answer, commits):
        if self.is_second:
            self._take_epoch(answer)
        self.await_state("CompleteCommit" if commits else "CompleteAbort")

    def await_state(self, state):
        def has_it(answer):
            return answer["transaction_states"][0]["transaction_state"] == state

        self.s.ask("DescribeTransactions", until=has_it, **self._describing())

    def _describing(self):
        return {"transactional_ids": [self.id], "to": self.coordinator}

    def describe(self, label):
        self.s.check(label, "DescribeTransactions", **self._describing())


def check_impostors(s, producer, **request):
    """Ends with the producer started anew."""

    def check(label, who=producer, **fields):
        s.check(label, until=is_settled, **who.claim(**request | fields))

    check("another producer id", producer_id=producer.producer_id + 1_000_000)
    check("a later epoch", producer_epoch=producer.epoch + 5)
    check("an empty transactional id", transactional_id="")
    check("a fenced producer", producer.start())


def unknown_beside(producer):
    """An id of the same coordinator, since these two pairs of letters have one hash in Java."""
    return producer.id.removesuffix("Aa") + "BB"


@case("FindCoordinator", since=1)
def finding_for_transactions(s):
    key = Producer(s).id
    s.check(
        "a transactional id", key=key, coordinator_keys=[key], key_type=TRANSACTION, placed=True
    )


@case("InitProducerId")
def starting_producers(s):
    producer, topic = Producer(s), s.topic()

    def start(label, **fields):
        return s.check(label, until=is_settled, **producer.starting(**fields))

    start("another broker", to=producer.stranger)
    start("no timeout", transaction_timeout_ms=0)
    start("too long a timeout", transaction_timeout_ms=900_001)
    start("a new instance")
    producer.describe("a producer that has done nothing")
    producer.start()
    producer.write(topic)
    epoch = start("a new instance, during a transaction")["producer_epoch"]
    fetch(s, topic, "the fenced transaction", api="Fetch", isolation_level=READ_COMMITTED)
    if s.version >= 3:
        own = partial(start, producer_id=producer.producer_id)
        own("a fenced instance", producer_epoch=0)
        own("the same instance", producer_epoch=epoch)
        own("the same instance, repeated", producer_epoch=epoch)
        own("a later epoch", producer_epoch=epoch + 9)
        own("another producer id", producer_epoch=epoch + 1, producer_id=1 << 40)


@case("AddPartitionsToTxn")
def adding_partitions(s):
    producer, topic = Producer(s, "Aa"), s.topic(on=[(1,), (2,), (3,)])

    def naming(*indexes, name=topic.name):
        return [{"name": name, "partitions": list(indexes)}]

    def add(label, topics, **fields):
        s.check(label, **producer.claim(topics=topics, **fields))

    add("another broker", naming(0), to=producer.stranger)
    add("an unknown id", naming(0), transactional_id=unknown_beside(producer))
    add("an unknown partition", naming(0, 9))
    add("an unknown topic", naming(0) + naming(0, name=s.name("absent")))
    producer.describe("after refusals")
    add("two partitions", naming(0, 1))
    add("an old one and a new one", naming(1, 2))
    add("no partitions", [])
    producer.describe("what was added")
    check_impostors(s, producer, topics=naming(0))


@case("AddOffsetsToTxn")
def adding_offsets(s):
    producer, group = Producer(s, "Aa"), Group(s)

    def add(label, **fields):
        s.check(label, **producer.claim(group_id=group.id, **fields))

    add("another broker", to=producer.stranger)
    add("an unknown id", transactional_id=unknown_beside(producer))
    add("a group")
    add("the same group")
    producer.describe("what was added")
    check_impostors(s, producer, group_id=group.id)


@case("EndTxn")
def ending(s):
    producer, topic = Producer(s, "Aa"), s.topic(on=[(1, 2)])

    def end(label, commits, who=producer, **fields):
        return s.check(label, until=is_settled, **who.claim(committed=commits, **fields))

    end("another broker", True, to=producer.stranger)
    end("an unknown id", True, transactional_id=unknown_beside(producer))
    end("a commit of nothing", True)
    for commits, kind in ((True, "a commit"), (False, "an abort")):
        producer.write(topic)
        before = copy.copy(producer)
        producer.note_end(end(kind, commits), commits)
        producer.describe(f"the state after {kind}")
        end(f"{kind}, repeated", commits, before)
        end(f"{kind}, and then the opposite", not commits, before)
    fetch(s, topic, "the markers", api="Fetch", isolation_level=READ_COMMITTED)
    end("an abort of nothing", False)
    producer.start()
    producer.write(topic)
    check_impostors(s, producer, committed=True)


@case("EndTxn", since=4)
def ending_too_late(s):
    producer, topic = Producer(s, timeout_ms=3000), s.topic()
    producer.write(topic)
    producer.await_state("CompleteAbort")
    producer.describe("a transaction that has timed out")
    s.check("a commit after the timeout", **producer.claim(committed=True))
    s.check("an abort after the timeout", **producer.claim(committed=False))


@case("Produce", since=3)
def writing_in_transactions(s):
    producer, topic = Producer(s, "Aa"), s.topic(on=[(1, 2), (1, 2)])

    def write(label, records, index=0, transactional_id=producer.id):
        request = {"transactional_id": transactional_id, "until": is_settled}
        produce(s, topic, f"in a transaction: {label}", records, index, **request)

    first = producer.next_batch(topic)
    write("no transactional id", first, transactional_id=None)
    write("an unknown id", first, transactional_id=unknown_beside(producer))
    write("a later epoch", producer.next_batch(topic, producer_epoch=5))
    write("a partition that was not added", first, index=1)
    producer.write(topic)
    write("a repeat", first)
    write("a gap", producer.next_batch(topic, base_sequence=5))
    write("a batch without the flag", producer.next_batch(topic, attributes=0))
    late = producer.next_batch(topic)
    producer.end(True)
    write("after the end", late)
    producer.write(topic)
    write("a fenced producer", producer.start().next_batch(topic))


def interleave(s):
    """A topic with a commit, an abort, and a transaction that is open at offset 5."""
    topic = s.topic(on=[(1, 2)])
    first, second = Producer(s, "first"), Producer(s, "second")
    first.write(topic)
    second.write(topic)
    first.end(True)
    second.write(topic)
    second.end(False)
    first.write(topic)
    s.produce(topic, ONE)
    return topic, first


@case("Fetch", since=4)
def reading_committed(s):
    topic, producer = interleave(s)
    read = partial(fetch, s, topic, isolation_level=READ_COMMITTED)
    read("up to an open transaction")
    read("from inside an aborted transaction", 3)
    read("from its marker", 4)
    read("at the last stable offset", 5)
    read("past the last stable offset", 6)
    read("uncommitted", isolation_level=0)
    producer.end(False)
    read("two aborted transactions")
    read("after the first of them", 5)


@case("ListOffsets", since=2)
def listing_committed(s):
    topic, _ = interleave(s)
    list_offset(s, topic, "the last stable offset", -1, isolation_level=READ_COMMITTED)
    list_offset(s, topic, "the end, past an open transaction", -1)


@case("DescribeProducers")
def producers_in_transactions(s):
    topic, _ = interleave(s)
    s.check("transactions", topics=[{"name": topic.name, "partition_indexes": [0]}])


@case("TxnOffsetCommit")
def committing_offsets(s):
    producer, group, sample = Producer(s), Group(s), s.sample()

    def commit(label, topics, **fields):
        s.check(label, until=is_settled, **producer.claim(topics=topics, **group.address | fields))

    commit("a group that was not added", committing(sample, 1))
    producer.add_group(group)
    commit("an offset", committing(sample, committed_metadata="note", committed_leader_epoch=0))
    commit("too much metadata", committing(sample, index=2, committed_metadata="x" * 5000))
    commit("an unknown partition", committing(sample, index=9))
    commit("an unknown topic", committing(s.absent_topic()))
    commit("another broker", committing(sample), to=group.stranger)
    commit("an empty group id", committing(sample), group_id="", to=s.coordinator(""))
    commit("no topics", [])
    check_offsets(s, "before the end", group)
    producer.end(True)
    check_offsets(s, "after a commit", group)
    producer.commit_offset(group, 4)
    producer.end(False)
    check_offsets(s, "after an abort", group)
    check_impostors(s, producer, topics=committing(sample), **group.address)


@case("TxnOffsetCommit", since=3)
def committing_for_members(s):
    producer, group, modern = Producer(s), Group(s, "classic"), prompt_group(s)

    def commit(label, to_group, member_id, generation, **fields):
        producer.add_group(to_group)
        own = {"member_id": member_id, "generation_id_or_member_epoch": generation}
        request = producer.claim(topics=committing(s.sample()), **to_group.address | own | fields)
        s.check(label, until=is_settled, **request)

    commit("a generation of an unknown group", group, "nobody", 1)
    member = group.join("instance")
    commit("before the assignment", group, member, group.generation)
    group.sync(member)
    commit("a member", group, member, group.generation)
    commit("another generation", group, member, 9)
    commit("an unknown member", group, "nobody", group.generation)
    commit("an outsider", group, "", -1)
    commit("a fenced instance", group, "nobody", group.generation, group_instance_id="instance")
    newcomer = group.unsettle(member)
    commit("during a rebalance", group, member, group.generation)
    finish_rebalance(group, member, newcomer)

    consumer = Member(modern, "consumer", "ConsumerGroupHeartbeat")
    consumer.join()
    commit("a member's epoch", modern, consumer.id, consumer.epoch)
    commit("an earlier epoch of a member", modern, consumer.id, consumer.epoch - 1)
    commit("a later epoch of a member", modern, consumer.id, consumer.epoch + 1)
    commit("an unknown consumer", modern, "nobody", consumer.epoch)
    commit("an outsider of consumers", modern, "", -1)
    consumer.leave()


@case("OffsetFetch", since=7)
def fetching_stable_offsets(s):
    producer, group = Producer(s), Group(s)
    some = [s.sample().named(partition_indexes=[0, 1])]

    def check(label, topics, require_stable=True):
        asked = {"group_id": group.id, "topics": topics}
        s.check(label, groups=[asked], to=group.coordinator, require_stable=require_stable, **asked)

    producer.commit_offset(group, 2)
    check("a first offset that is pending", some)
    check("all, with only a pending offset", None)
    producer.end(True)
    producer.commit_offset(group, 3)
    check("a pending offset", some)
    check("all, with a pending offset", None)
    check("a pending offset, unasked", some, require_stable=False)
    group.commit(4)
    check("a plain commit after a pending one", some)
    producer.end(True)
    check("the later of the two", some)
    producer.commit_offset(group, 5)
    s.do("DeleteGroups", groups_names=[group.id], to=group.coordinator)
    producer.end(True)
    check("a pending offset that was deleted", some)


@case("WriteTxnMarkers")
def writing_markers(s):
    producer, topic = Producer(s), s.topic(on=[(1, 2), (2, 1)])

    def abort(label, name=topic.name, index=0, **fields):
        own = {"producer_id": producer.producer_id, "producer_epoch": producer.epoch}
        topics = [{"name": name, "partition_indexes": [index]}]
        s.check(label, markers=[own | {"topics": topics} | fields])

    producer.start()
    producer.write(topic)
    abort("an unknown topic", name=s.name("absent"))
    abort("an unknown partition", index=9)
    abort("a follower", index=1)
    abort("an earlier epoch", producer_epoch=0)
    abort("an open transaction")
    list_offset(s, topic, "its end", 0, api="ListOffsets", isolation_level=READ_COMMITTED)
    s.check("no markers")


@case("ListTransactions")
def listing_transactions(s):
    """The ids end in pairs of letters that have one hash, so one broker coordinates them all."""
    idle, busy, done = (Producer(s, suffix) for suffix in ("AaAa", "AaBB", "BBAa"))
    topic = s.topic()
    busy.write(topic)
    done.write(topic)
    done.end(True)
    time.sleep(0.01)

    def check(label, to=idle.coordinator, **request):
        s.check(label, own_only=True, until=is_settled, to=to, **request)

    check("all")
    check("another broker", to=idle.stranger)
    check("some states", state_filters=["Ongoing", "Empty", "Dead", "ongoing", "Other"])
    check("only an unknown state", state_filters=["Other"])
    check("some producers", producer_id_filters=[done.producer_id, 1 << 40])
    if s.version >= 1:
        check("a short duration", duration_filter=1)
        check("a long duration", duration_filter=3_600_000)
    if s.version >= 2:
        check("a pattern", transactional_id_pattern=".*Aa")
        check("a part of the id", transactional_id_pattern="Aa")
        check("an empty pattern", transactional_id_pattern="")
        check("a bad pattern", transactional_id_pattern="(")


@case("DescribeTransactions")
def describing_transactions(s):
    producer, topic = Producer(s, "Aa"), s.topic(on=[(1,), (1,)])
    producer.write(topic, 1)
    producer.write(topic, 0)

    def describe(label, *ids, to=producer.coordinator):
        s.check(label, transactional_ids=list(ids), to=to)

    describe("known and unknown", producer.id, unknown_beside(producer))
    describe("another broker", producer.id, to=producer.stranger)
    describe("an empty id", "")
    describe("none")
    s.do("DeleteTopics", topics=[{"name": topic.name}], timeout_ms=TIMEOUT_MS)
    producer.end(True)
    describe("a commit whose topic was deleted", producer.id)
