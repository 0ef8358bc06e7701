"""Making, growing, moving and deleting topics."""

from tests.differential.batches import batch, record
from tests.differential.cases.configs import BROKER, DELETE, alteration, resource, shows
from tests.differential.cases.reading import fetch, list_offset
from tests.differential.codec import NO_UUID
from tests.differential.scene import THEN, TIMEOUT_MS, case, errors_in, succeeds

UNKNOWN_TOPIC_OR_PARTITION = 3


def describe(s, label, name, until=succeeds, **options):
    topics = [{"name": name}]
    s.check(
        label, "Metadata", topics=topics, allow_auto_topic_creation=False, until=until, **options
    )


def partitions_of(answer):
    return answer["topics"][0]["partitions"]


def wish(name, count=1, factor=1, on=None, settings=()):
    """`on` has the replicas of each partition, by its index."""
    return {
        "name": name,
        "num_partitions": -1 if on and count == 1 else count,
        "replication_factor": -1 if on else factor,
        "assignments": [{"partition_index": i, "broker_ids": ids} for i, ids in on or ()],
        "configs": [{"name": key, "value": value} for key, value in settings],
    }


@case("CreateTopics")
def creating(s):
    def create(label, *topics):
        s.check(label, topics=list(topics), timeout_ms=TIMEOUT_MS)

    placed, assigned = s.name("a.b"), s.name("assigned")
    create("counts", wish(placed, 2, 3, settings=[("retention.ms", "5000000")]))
    describe(s, "what the counts made", placed, placed=True)
    create("assignments", wish(assigned, on=[(1, [3, 1]), (0, [2, 3])]))
    describe(s, "what the assignments made", assigned)
    create("a topic that exists", wish(placed))
    create("a name that collides", wish(s.name("a_b")))
    create("a repeat", wish(s.name("twice")), wish(s.name("twice")))
    create("no topics")
    bad = s.name("bad")
    for label, topic in {
        "an empty name": wish(""),
        "an illegal name": wish("a b"),
        "a name of dots": wish(".."),
        "too long a name": wish(bad.ljust(250, "x")),
        "the name of the metadata log": wish("__cluster_metadata"),
        "no partitions": wish(bad, 0),
        "a negative count": wish(bad, -2),
        "far too many partitions": wish(bad, 1_000_000),
        "no replicas": wish(bad, 1, 0),
        "more replicas than brokers": wish(bad, 1, 4),
        "assignments and a count": wish(bad, 2, on=[(0, [1])]),
        "an unknown broker": wish(bad, on=[(0, [9])]),
        "a broker twice": wish(bad, on=[(0, [1, 1])]),
        "an empty assignment": wish(bad, on=[(0, [])]),
        "a partition twice": wish(bad, on=[(0, [1]), (0, [2])]),
        "a gap in the partitions": wish(bad, on=[(0, [1]), (2, [2])]),
        "uneven assignments": wish(bad, on=[(0, [1]), (1, [2, 3])]),
        "an unknown setting": wish(bad, settings=[("retention.sm", "1")]),
        "a bad value": wish(bad, settings=[("retention.ms", "soon")]),
        "a null value": wish(bad, settings=[("retention.ms", None)]),
    }.items():
        create(label, topic)


@case("CreateTopics", since=1)
def validating(s):
    name = s.name("topic")
    s.check("a validation", topics=[wish(name, 2, -1)], validate_only=True)
    describe(s, "what a validation made", name, until=None)
    # Kafka makes its topic of transactions on first need, and only then minds a name like it.
    s.ask("FindCoordinator", until=succeeds, coordinator_keys=[name], key_type=1)
    s.check("a reserved name", topics=[wish("__transaction.state")], validate_only=True)


@case("CreatePartitions")
def growing(s):
    topic = s.topic(on=[(1, 2)])

    def more(count, on=None, name=topic.name):
        assignments = None if on is None else [{"broker_ids": ids} for ids in on]
        return {"name": name, "count": count, "assignments": assignments}

    def grow(label, *topics, **request):
        s.check(label, topics=list(topics), timeout_ms=TIMEOUT_MS, **request)

    grow("a validation", more(9), validate_only=True)
    grow("assignments", more(3, [[3, 1], [2, 3]]))
    describe(s, "what was assigned", topic.name, lambda x: len(partitions_of(x)) == 3)
    grow("a count", more(4))
    describe(s, "what was placed", topic.name, lambda x: len(partitions_of(x)) == 4, placed=True)
    grow("the same count", more(4))
    grow("a lower count", more(-1))
    grow("far too many partitions", more(1_000_000))
    grow("a repeat", more(5), more(6))
    grow("an unknown topic", more(5, name=s.name("absent")))
    grow("an illegal name", more(5, name="a b"))
    for label, on in {
        "no assignments": [],
        "too many assignments": [[1, 2], [1, 2]],
        "another factor": [[1]],
        "a broker twice": [[1, 1]],
        "an unknown broker": [[1, 9]],
        "an empty assignment": [[]],
    }.items():
        grow(label, more(5, on))
    s.coordinator(s.name("group"))
    grow("an internal topic", more(999, name="__consumer_offsets"), validate_only=True)


@case("DeleteTopics")
def deleting(s):
    def delete(label, *names):
        topics = [{"name": name} for name in names]
        s.check(label, topics=topics, topic_names=list(names), timeout_ms=TIMEOUT_MS)

    name = s.topic().name
    delete("a repeat", name, name)
    delete("a topic, and an unknown one", name, s.name("absent"))
    describe(s, "what is left", name, lambda x: errors_in(x) == {UNKNOWN_TOPIC_OR_PARTITION})
    delete("an illegal name", "a b")
    delete("no topics")


@case("DeleteTopics", since=6)
def deleting_by_id(s):
    def delete(label, *topics):
        named = [{"name": name, "topic_id": topic_id} for name, topic_id in topics]
        s.check(label, topics=named, timeout_ms=TIMEOUT_MS)

    topic = s.topic()
    delete("a name and an id", (topic.name, topic.id))
    delete("neither", (None, NO_UUID))
    delete("an id twice", (None, topic.id), (None, topic.id))
    delete("a topic by name and by id", (None, topic.id), (topic.name, NO_UUID))
    delete("an unknown id", (None, s.absent_topic().id))
    delete("an id", (None, s.topic("other").id))


def move(name, replicas, index=0):
    return [{"name": name, "partitions": [{"partition_index": index, "replicas": replicas}]}]


def has_replicas(replicas):
    return lambda answer: partitions_of(answer)[0]["replica_nodes"] == replicas


def is_led_by(broker_id):
    return lambda answer: partitions_of(answer)[0]["leader_id"] == broker_id


@case("AlterPartitionReassignments")
def moving(s):
    name = s.topic(on=[(1, 2)]).name
    for label, topics in {
        "an unknown topic": move(s.name("absent"), [1]),
        "an unknown partition": move(name, [1], index=9),
        "an unknown broker": move(name, [9]),
        "a negative broker": move(name, [-1]),
        "a broker twice": move(name, [1, 1]),
        "no replicas": move(name, []),
        "cancelling nothing": move(name, None),
        "the same replicas": move(name, [1, 2]),
        "no topics": [],
    }.items():
        s.check(label, topics=topics)
    if s.version >= 1:
        s.check("another factor", topics=move(name, [1]), allow_replication_factor_change=False)
    s.check("a move", topics=move(name, [1, 3]))
    describe(s, "where it went", name, has_replicas([1, 3]))


@case("ListPartitionReassignments")
def listing_moves(s):
    name = s.topic().name
    s.check("all", topics=None, own_only=True)
    s.check("a partition at rest", topics=[{"name": name, "partition_indexes": [0, 9]}])
    s.check("an unknown topic", topics=[{"name": s.name("absent"), "partition_indexes": [0]}])


@case("ListPartitionReassignments", alone=True)
def a_move_under_way(s):
    """The new replica is throttled to a halt, once it has the megabyte that Kafka lets through."""
    topic = s.topic(settings={"follower.replication.throttled.replicas": "*"})
    s.produce(topic, *[batch([THEN], payload=record(0, value=bytes(100_000)))] * 40)
    rate = "follower.replication.throttled.rate"
    s.do("IncrementalAlterConfigs", to=3, resources=[alteration(BROKER, "3", [(rate, "1")])])
    try:
        asked = [resource(BROKER, "3", [rate])]
        s.ask("DescribeConfigs", to=3, resources=asked, until=shows({rate: "1"}))
        s.do("AlterPartitionReassignments", topics=move(topic.name, [3]))
        s.check("all moves", topics=None, own_only=True)
        s.check("that move", topics=[{"name": topic.name, "partition_indexes": [0]}])
        describe(s, "the replicas in a move", topic.name, has_replicas([3, 1]))
        s.check("a cancellation", "AlterPartitionReassignments", topics=move(topic.name, None))
        describe(s, "the replicas after it", topic.name, has_replicas([1]))
    finally:
        lifted = [alteration(BROKER, "3", [(rate, None, DELETE)])]
        s.do("IncrementalAlterConfigs", to=3, resources=lifted)


@case("AlterReplicaLogDirs")
def moving_between_folders(s):
    name = s.topic(on=[(1,), (2,)]).name
    folder = s.do("DescribeLogDirs", topics=[])["results"][0]["log_dir"]

    def send(label, path, topic=name, index=0):
        s.check(label, dirs=[{"path": path, "topics": [{"name": topic, "partitions": [index]}]}])

    send("where it is", folder)
    send("an unknown folder", "/nowhere")
    send("no replica", folder, index=1)
    send("an unknown partition", folder, index=9)
    send("an unknown topic", folder, s.name("absent"))
    send("no replica and an unknown folder", "/nowhere", index=1)
    s.check("no folders")


@case("ElectLeaders")
def electing(s):
    topic = s.topic(on=[(1, 2)])
    s.produce(topic, batch([THEN]))

    def elect(label, *indexes, name=topic.name, **request):
        s.check(label, topics=[{"name": name, "partitions": list(indexes)}], **request)

    elect("the preferred leader", 0)
    elect("an unknown partition", 9)
    elect("an unknown topic", 0, name=s.name("absent"))
    elect("no partitions")
    s.check("no topics", topics=[])
    if s.version >= 1:
        elect("an unclean election with a leader", 0, election_type=1)
        elect("an unknown type", 0, election_type=9)

    s.do("AlterPartitionReassignments", topics=move(topic.name, [2, 1]))
    describe(s, "a new order", topic.name, has_replicas([2, 1]))
    elect("another leader", 0)
    describe(s, "who leads", topic.name, is_led_by(2))
    s.await_topic(topic.name, [2])
    stale = {"current_leader_epoch": 0}
    fetch(s, topic, "a fetch in the old epoch", fields=stale, api="Fetch", to=2)
    list_offset(s, topic, "the end in the new epoch", -1, api="ListOffsets", to=2)
