"""The APIs that describe the cluster and its topics."""

from tests.differential.batches import batch
from tests.differential.scene import THEN, case, succeeds

METADATA_LOG = {"topic_name": "__cluster_metadata", "partitions": [{"partition_index": 0}]}


@case("ApiVersions")
def versions(s):
    software = {"client_software_name": "differential", "client_software_version": "1.0"}
    s.check("the list", **software)
    if s.version >= 3:
        s.check("an odd name", **software | {"client_software_name": "a b"})
    if s.version >= 5:
        own = {"cluster_id": s.side.cluster_id, "node_id": 1}
        for label, fields in {
            "the right broker": own,
            "another broker": own | {"node_id": 2},
            "another cluster": own | {"cluster_id": "other"},
            "a cluster without a broker": own | {"node_id": -1},
        }.items():
            s.keep(label, {"error_code": s.ask(**software, **fields)["error_code"]})


@case("Metadata")
def metadata(s):
    topic = s.topic(on=[(2, 3, 1), (3, 1, 2)])
    named = [{"name": topic.name}]
    s.check("a topic", topics=named)
    s.check("a repeat", topics=named * 2)
    s.check("an empty list", topics=[], own_only=True)
    s.check("an illegal name", topics=[{"name": "a b"}, {"name": ""}])
    s.check(
        "operations",
        topics=named,
        include_cluster_authorized_operations=True,
        include_topic_authorized_operations=True,
    )
    s.coordinator(s.name("group"))
    s.check("an internal topic", topics=[{"name": "__consumer_offsets"}], placed=True)
    s.check("a topic to create", topics=[{"name": s.name("created")}], placed=True)
    s.await_topic(s.name("created"))
    if s.version >= 1:
        s.keep("all", with_one(s.ask(topics=None), topic.name))
    if s.version >= 4:
        absent = {"topics": [{"name": s.name("absent")}], "allow_auto_topic_creation": False}
        s.check("an unknown topic", **absent)
        s.check("its operations", include_topic_authorized_operations=True, **absent)
    if s.version >= 10:
        when = ", before version 12" if s.version < 12 else ""
        s.check(f"an id{when}", topics=[{"name": None, "topic_id": topic.id}])
        s.check(f"an unknown id{when}", topics=[{"name": None, "topic_id": s.absent_topic().id}])


def with_one(answer, name):
    return answer | {"topics": [each for each in answer["topics"] if each["name"] == name]}


@case("DescribeCluster")
def cluster(s):
    s.check("the brokers")
    s.check("operations", include_cluster_authorized_operations=True, include_fenced_brokers=True)
    if s.version >= 1:
        s.check("the controllers", endpoint_type=2)
        s.check("an unknown type", endpoint_type=9)


@case("DescribeTopicPartitions")
def pages(s):
    first, second = s.topic("a", on=[(1, 2)] * 3).name, s.topic("c", on=[(3,)] * 2).name

    def page(label, *names, cursor=None, limit=2000):
        topics = [{"name": name} for name in names]
        at = cursor and {"topic_name": cursor[0], "partition_index": cursor[1]}
        answer = s.check(label, topics=topics, cursor=at, response_partition_limit=limit)
        s.keep(f"the order of {label}", {"names": [each["name"] for each in answer["topics"]]})

    page("two topics", second, first)
    page("a repeat", first, first)
    page("an unknown topic", first, s.name("b"))
    page("an illegal name", s.name("a b"))
    page("an empty name", "")
    for limit in (-1, 0, 2, 3, 4, 5):
        page(f"a limit of {limit}", first, second, limit=limit)
    for index in (-1, 1, 3, 9):
        page(f"a cursor at {index}", first, second, cursor=(first, index))
    page("a cursor in the second topic", first, second, cursor=(second, 1))
    page("a cursor in another topic", first, second, cursor=(s.name("b"), 0))
    page("all, from a cursor", cursor=(first, 2), limit=2)
    page("all, from an unknown topic", cursor=(s.name("b"), 1), limit=1)


def is_settled(answer):
    """Just after an election, the leader knows nothing of its voters."""
    if not succeeds(answer):
        return False
    log = answer["topics"][0]["partitions"][0]
    return log["high_watermark"] > 0 and all(
        each["log_end_offset"] > 0 and each.get("last_caught_up_timestamp") != -1
        for each in log["current_voters"]
    )


def outline(answer):
    """Says of the quorum only what does not depend on its history."""
    log = answer["topics"][0]["partitions"][0]
    voters = {each["replica_id"]: each for each in log["current_voters"]}
    log["leader_id"] = log["leader_id"] in voters
    for holder, field in (
        (log, "leader_epoch"),
        (log, "high_watermark"),
        *((voter, "log_end_offset") for voter in voters.values()),
        *((each, "port") for node in answer.get("nodes", []) for each in node["listeners"]),
    ):
        holder[field] = holder[field] > 0
    return answer


@case("DescribeQuorum")
def quorum(s):
    s.keep("the quorum", outline(s.ask(topics=[METADATA_LOG], until=is_settled)))
    s.check("no topics")
    s.check("another topic", topics=[METADATA_LOG | {"topic_name": "other"}])
    s.check("another partition", topics=[METADATA_LOG | {"partitions": [{"partition_index": 1}]}])
    s.check("a repeat", topics=[METADATA_LOG] * 2)


@case("DescribeLogDirs")
def log_dirs(s):
    topic = s.topic(on=[(1, 2), (2, 1), (3, 2)])
    s.produce(topic, batch([THEN] * 3))
    s.check("all", topics=None, own_only=True)
    s.check("some", topics=[{"topic": topic.name, "partitions": [0, 2, 9]}])
    s.check("none", topics=[])
    s.check("an unknown topic", topics=[{"topic": s.name("absent"), "partitions": [0]}])


@case("DescribeAcls")
def describing_acls(s):
    s.check("all", resource_type=1, pattern_type=1, operation=1, permission_type=1)


ACL = {
    "resource_type": 2,
    "resource_name": "topic",
    "principal": "User:a",
    "host": "*",
    "operation": 3,
    "permission_type": 3,
}


@case("CreateAcls")
def creating_acls(s):
    s.check("two", creations=[ACL, ACL | {"operation": 4}])
    s.check("none")


@case("DeleteAcls")
def deleting_acls(s):
    s.check("two", filters=[ACL, ACL | {"operation": 4}])
    s.check("none")
