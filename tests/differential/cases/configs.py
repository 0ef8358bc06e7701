"""The settings of topics, brokers and groups."""

from functools import partial

from tests.differential.scene import case

TOPIC, BROKER, LOGGER, CLIENT_METRICS, GROUP = 2, 4, 8, 16, 32
SET, DELETE, APPEND, SUBTRACT = range(4)
FROM_GROUP = 8

SESSION = "consumer.session.timeout.ms"
HEARTBEAT = "consumer.heartbeat.interval.ms"
THROTTLED = "leader.replication.throttled.replicas"

# Changing it does no harm to a cluster that others use.
HARMLESS = "replica.alter.log.dirs.io.max.bytes.per.second"

# Those that tools read from a broker, and that nobody needs to set.
BROKER_KEYS = [
    "auto.create.topics.enable",
    "compression.type",
    "delete.topic.enable",
    "group.max.session.timeout.ms",
    "log.cleanup.policy",
    "log.retention.bytes",
    "log.segment.bytes",
    "message.max.bytes",
    "node.id",
    "offsets.retention.minutes",
]


def resource(kind, name, keys=None):
    return {"resource_type": kind, "resource_name": name, "configuration_keys": keys}


def shows(values):
    def is_shown(answer):
        return {each["name"]: each["value"] for each in answer["results"][0]["configs"]} == values

    return is_shown


def check_values(s, label, kind, name, values):
    asked = [resource(kind, name, list(values))]
    s.check(label, "DescribeConfigs", resources=asked, until=shows(values))


@case("DescribeConfigs")
def describing(s):
    name = s.topic(settings={"segment.bytes": "2000000", "min.insync.replicas": "1"}).name

    def describe(label, *resources, **request):
        s.check(label, resources=list(resources), **request)

    describe("a topic", resource(TOPIC, name))
    describe("some keys", resource(TOPIC, name, ["segment.bytes", "no.such"]))
    describe("no keys", resource(TOPIC, name, []))
    describe("synonyms", resource(TOPIC, name), include_synonyms=True, include_documentation=True)
    describe("a broker", resource(BROKER, "1", BROKER_KEYS))
    describe("a group", resource(GROUP, s.name("group"), [SESSION]), include_synonyms=True)
    describe("all of a group", resource(GROUP, s.name("group")))
    describe("a repeat", *[resource(TOPIC, name, ["segment.bytes"])] * 2)
    describe("a logger", resource(LOGGER, "1", ["root"]))
    describe("client metrics", resource(CLIENT_METRICS, s.name("metrics")))
    describe("no resources")
    for label, (kind, wrong_name) in wrong_resources(s).items():
        describe(label, resource(kind, wrong_name))


@case("DescribeConfigs", since=3)
def types_of_a_broker(s):
    """The values depend on how each was started, and each has settings that the other lacks."""
    names = s.ask(resources=[resource(BROKER, "1")])["results"][0]["configs"]
    s.keep("the types", {each["name"]: each["config_type"] for each in names})


def wrong_resources(s):
    return {
        "an unknown topic": (TOPIC, s.name("absent")),
        "an illegal name": (TOPIC, "a b"),
        "an empty topic name": (TOPIC, ""),
        "another broker": (BROKER, "2"),
        "a broker that is no number": (BROKER, "one"),
        "an empty group id": (GROUP, ""),
        "an unknown type": (77, "name"),
    }


def alteration(kind, name, changes):
    """A change is a name, a value, and perhaps an operation."""
    fields = ("name", "value", "config_operation")
    configs = [dict(zip(fields, change, strict=False)) for change in changes]
    return {"resource_type": kind, "resource_name": name, "configs": configs}


def alter(s, kind, name, label, *changes, **request):
    s.check(label, resources=[alteration(kind, name, changes)], **request)


def set_for_group(s, group, key, value, to=1):
    def has_own(answer):
        return answer["results"][0]["configs"][0]["config_source"] == FROM_GROUP

    s.do("AlterConfigs", resources=[alteration(GROUP, group, [(key, value)])])
    s.ask("DescribeConfigs", to=to, resources=[resource(GROUP, group, [key])], until=has_own)


@case("AlterConfigs")
@case("IncrementalAlterConfigs")
def refusals(s):
    name = s.topic().name
    topic = partial(alter, s, TOPIC, name)
    topic("an unknown setting", ("retention.sm", "1"))
    topic("a null value", ("retention.ms", None))
    topic("a setting twice", ("retention.ms", "1"), ("retention.ms", "2"))
    for key, value in (
        ("retention.ms", "soon"),
        ("retention.ms", "-2"),
        ("retention.bytes", "-2"),
        ("segment.ms", "0"),
        ("segment.bytes", "2000"),
        ("min.insync.replicas", "0"),
        ("min.cleanable.dirty.ratio", "2"),
        ("cleanup.policy", "keep"),
        ("cleanup.policy", "compact, delete"),
        ("cleanup.policy", ""),
        ("compression.type", "brotli"),
        ("compression.gzip.level", "10"),
        ("message.timestamp.type", "Now"),
        ("unclean.leader.election.enable", "TRUE"),
        ("delete.retention.ms", "-1"),
        ("max.message.bytes", " 5000 "),
        (THROTTLED, "0:x"),
    ):
        topic(f"{key}={value}", (key, value), validate_only=True)
    s.check("no resources")
    for label, (kind, wrong_name) in wrong_resources(s).items():
        alter(s, kind, wrong_name, label, validate_only=True)

    broker = partial(alter, s, BROKER, "1", validate_only=True)
    broker("a broker's setting", ("log.retention.ms", "5000000"))
    broker("a broker's threads", ("background.threads", "9"))
    broker("a broker's bad value", ("log.retention.ms", "soon"))
    broker("a broker's id", ("node.id", "2"))
    broker("a broker's unknown setting", ("no.such", "1"))
    group = partial(alter, s, GROUP, s.name("group"), validate_only=True)
    group("too short a session", (SESSION, "5"))
    group("too long an interval", (HEARTBEAT, "50000"))
    group("a group's unknown setting", ("no.such", "1"))
    group("a share group's setting", ("share.isolation.level", "read_committed"))


@case("IncrementalAlterConfigs")
def changing(s):
    name = s.topic(settings={"segment.ms": "5000"}).name
    topic = partial(alter, s, TOPIC, name)
    topic("a validation", ("segment.ms", "1"), validate_only=True)
    topic("setting", ("retention.ms", "9000000"), (THROTTLED, "0:1,0:2", APPEND))
    topic("appending", ("cleanup.policy", "compact", APPEND), (THROTTLED, "0:2,0:3", APPEND))
    topic("subtracting", (THROTTLED, "0:1,9:9", SUBTRACT))
    topic("deleting", ("retention.ms", None, DELETE), ("no.such", None, DELETE))
    values = {
        "segment.ms": "5000",
        "retention.ms": "604800000",
        "cleanup.policy": "delete,compact",
        THROTTLED: "0:2,0:3",
    }
    check_values(s, "the outcome", TOPIC, name, values)
    topic("appending to a number", ("segment.ms", "1", APPEND))
    topic("appending what is bad", ("cleanup.policy", "keep", APPEND))
    topic("an unknown operation", ("segment.ms", "1", 9))
    # Kafka never answers an AlterConfigs that does this.
    s.check("a resource twice", resources=[alteration(TOPIC, name, [])] * 2)
    list_edit = ("log.cleanup.policy", "compact", APPEND)
    alter(s, BROKER, "1", "appending for a broker", list_edit, validate_only=True)

    group = s.name("group")
    alter(s, GROUP, group, "setting for a group", (SESSION, "50000"))
    check_values(s, "a group's value", GROUP, group, {SESSION: "50000"})
    alter(s, GROUP, group, "deleting for a group", (SESSION, None, DELETE))
    check_values(s, "a group's default", GROUP, group, {SESSION: "45000"})


@case("IncrementalAlterConfigs", alone=True)
def changing_brokers(s):
    for name, whose, value in (("", "all brokers", "1000000001"), ("1", "a broker", "1000000002")):
        alter(s, BROKER, name, f"setting for {whose}", (HARMLESS, value))
        asked = {"resources": [resource(BROKER, name, [HARMLESS])], "include_synonyms": True}
        s.check(f"the value of {whose}", "DescribeConfigs", until=shows({HARMLESS: value}), **asked)
    for name in ("", "1"):
        alter(s, BROKER, name, f"deleting for '{name}'", (HARMLESS, None, DELETE))


@case("AlterConfigs")
def replacing(s):
    name = s.topic(settings={"segment.ms": "5000"}).name
    alter(s, TOPIC, name, "a validation", ("segment.ms", "1"), validate_only=True)
    alter(s, TOPIC, name, "replacing", ("retention.ms", "9000000"))
    values = {"segment.ms": "604800000", "retention.ms": "9000000"}
    check_values(s, "the outcome", TOPIC, name, values)

    group = s.name("group")
    alter(s, GROUP, group, "replacing for a group", (SESSION, "50000"))
    check_values(s, "a group's value", GROUP, group, {SESSION: "50000"})
    alter(s, GROUP, group, "replacing with nothing")
    check_values(s, "a group's default", GROUP, group, {SESSION: "45000"})


@case("ListConfigResources")
def listing(s):
    s.topic()
    set_for_group(s, s.name("group"), SESSION, "50000")
    s.check("all", own_only=True)
    if s.version >= 1:
        s.check("groups", resource_types=[GROUP, GROUP], own_only=True)
        s.check("topics", resource_types=[TOPIC], own_only=True)
        s.check("brokers", resource_types=[BROKER])
        s.check("loggers", resource_types=[LOGGER])
        s.check("an unknown type", resource_types=[TOPIC, 77])
