"""Groups of the consumer protocol."""

import struct
from functools import partial

from tests.differential.cases.classic_groups import Group
from tests.differential.cases.configs import set_for_group
from tests.differential.cases.offsets import committing
from tests.differential.scene import TIMEOUT_MS, case


def prompt_group(s):
    """One that is assigned anew at each change, so that its epochs do not depend on timing."""
    group = Group(s)
    set_for_group(s, group.id, "consumer.assignment.interval.ms", "0", to=group.coordinator)
    return group


class Member:
    def __init__(self, group, name, api=None):
        self.s = group.s
        self.group = group
        self.api = api
        self.id = name.ljust(22, "A")
        self.epoch = 0

    def joining(self, **fields):
        return self.claim(member_epoch=0) | {
            "rebalance_timeout_ms": 30_000,
            "subscribed_topic_names": [self.group.topic],
            "server_assignor": "range",
            "topic_partitions": [],
            **fields,
        }

    def claim(self, **fields):
        return self.group.address | {"member_id": self.id, "member_epoch": self.epoch, **fields}

    def beat(self, request, count=None):
        """With `count`, it goes on until it is given that many partitions."""

        def has_share(answer):
            self.epoch = request["member_epoch"] = answer["member_epoch"]
            shares = answer["assignment"] and answer["assignment"]["topic_partitions"]
            return shares is not None and sum(len(each["partitions"]) for each in shares) == count

        answer = self.s.ask(self.api, **request)
        if not has_share(answer) and count is not None:
            answer = self.s.ask(self.api, until=has_share, **request)
        return answer

    def join(self, **fields):
        """As the only member."""
        joined = self.beat(self.joining(**fields), 3)
        self.beat(self.claim(topic_partitions=joined["assignment"]["topic_partitions"]))
        return joined

    def leave(self):
        self.s.ask(self.api, **self.claim(member_epoch=-1))


@case("ConsumerGroupHeartbeat")
def malformed_heartbeats(s):
    group = Group(s)
    member = Member(group, "a")
    owned = [{"topic_id": s.sample().id, "partitions": [0]}]
    for label, fields in {
        "an empty group id": {"group_id": "", "to": s.coordinator("")},
        "another broker": {"to": group.stranger},
        "no rebalance timeout": {"rebalance_timeout_ms": -1},
        "no subscription": {"subscribed_topic_names": None},
        "no owned partitions": {"topic_partitions": None},
        "a partial join": {"rebalance_timeout_ms": -1, "topic_partitions": None},
        "owned partitions": {"topic_partitions": owned},
        "an empty instance id": {"instance_id": ""},
        "an empty rack": {"rack_id": ""},
        "an unknown assignor": {"server_assignor": "other"},
        "an unknown group": {"member_epoch": 1},
        "leaving an unknown group": {"member_epoch": -1},
        "a static leave without an instance": {"member_epoch": -2},
        "a bad epoch": {"member_epoch": -3},
    }.items():
        s.check(label, **member.joining(**fields))
    if s.version >= 1:
        s.check("no member id", **member.joining(member_id=""))
        s.check("a bad pattern", **member.joining(subscribed_topic_regex="("))


@case("ConsumerGroupHeartbeat")
def two_members(s):
    group = prompt_group(s)
    first, second = Member(group, "a"), Member(group, "b")
    s.keep("the first member", first.join())
    s.check("nothing new", **first.claim())
    s.check("an unknown member", **second.claim(member_epoch=1))
    s.check("a later epoch", **first.claim(member_epoch=9))

    s.keep("the second member", second.beat(second.joining(), 0))
    kept = s.keep("a revocation", first.beat(first.claim(), 2))["assignment"]["topic_partitions"]
    s.keep("its confirmation", first.beat(first.claim(topic_partitions=kept)))
    s.keep("what was revoked", second.beat(second.claim(), 1))
    s.check("leaving", **first.claim(member_epoch=-1))
    s.keep("what the leaver had", second.beat(second.claim(), 3))
    second.leave()


@case("ConsumerGroupHeartbeat")
def a_topic_that_changes(s):
    group = prompt_group(s)
    group.topic = s.topic(on=[(1,)] * 3).name
    member = Member(group, "a")
    member.join()
    s.do("CreatePartitions", topics=[{"name": group.topic, "count": 4}], timeout_ms=TIMEOUT_MS)
    s.keep("an added partition", member.beat(member.claim(), 4))
    s.do("DeleteTopics", topics=[{"name": group.topic}], timeout_ms=TIMEOUT_MS)
    s.keep("a deleted topic", member.beat(member.claim(), 0))
    member.leave()


@case("ConsumerGroupHeartbeat")
def static_consumers(s):
    group = prompt_group(s)
    first, second = Member(group, "a"), Member(group, "b")
    static = {"instance_id": "instance"}
    first.join(**static)
    s.check("an instance that is taken", **second.joining(**static))
    s.check("a fenced instance", **second.claim(member_epoch=first.epoch, **static))
    s.check("an unknown instance", **first.claim(instance_id="other"))
    s.check("leaving for a while", **first.claim(member_epoch=-2, **static))
    s.keep("coming back", second.beat(second.joining(**static), 3))
    second.leave()


@case("ConsumerGroupHeartbeat", since=1)
def patterns(s):
    group = prompt_group(s)
    member = Member(group, "a")
    pattern = {"subscribed_topic_names": [], "subscribed_topic_regex": f"{group.topic[:-2]}l."}
    s.keep("a pattern", {"assignment": member.join(**pattern)["assignment"]})
    member.leave()


@case("ConsumerGroupHeartbeat")
def joining_a_classic_group(s):
    group = prompt_group(s)
    classic = group.join()
    name = group.topic.encode()
    group.sync(classic, struct.pack(f">hih{len(name)}s5i", 0, 1, len(name), name, 3, 0, 1, 2, -1))
    member = Member(group, "a")
    s.keep("the first of the new protocol", member.beat(member.joining()))
    described = s.ask("ConsumerGroupDescribe", group_ids=[group.id], to=group.coordinator)
    for each in described["groups"][0]["members"]:
        # The range assignor goes by the members' ids, and the cluster drew the classic one's.
        each["target_assignment"] = None
    s.keep("a mixed group", described)
    s.check("the classic member's heartbeat", "Heartbeat", **group.claim(classic))
    s.check(
        "the classic member's leaving",
        "LeaveGroup",
        members=[{"member_id": classic}],
        **group.address,
    )
    s.keep("what the classic member had", member.beat(member.claim(), 3))
    member.leave()


@case("ConsumerGroupHeartbeat")
def joining_a_group_of_another_kind(s):
    group = Group(s)
    joining = group.joining(group_instance_id="instance", protocol_type="connect")
    worker = s.do("JoinGroup", **joining)["member_id"]
    s.check("a group of workers", **Member(group, "a").joining())
    group.leave(worker)


@case("ConsumerGroupDescribe")
def describing_consumers(s):
    group = prompt_group(s)
    describe = partial(s.check, group_ids=[group.id], to=group.coordinator)
    describe("an unknown group")
    describe("an empty group id", group_ids=[""], to=s.coordinator(""))
    describe("another broker", to=group.stranger)
    describe("no groups", group_ids=[])
    group.commit()
    describe("a classic group")

    member = Member(group, "a", "ConsumerGroupHeartbeat")
    member.join(instance_id="instance", rack_id="rack")
    describe("a repeat", group_ids=[group.id] * 2)
    describe("a stable group", include_authorized_operations=True)
    check_other_apis(s, group, member)
    member.leave()
    describe("an empty group")


def check_other_apis(s, group, member):
    there = {"to": group.coordinator}
    s.check("DescribeGroups", "DescribeGroups", groups=[group.id], **there)
    s.check("ListGroups", "ListGroups", own_only=True, **there)
    s.check("DeleteGroups", "DeleteGroups", groups_names=[group.id], **there)
    for label, member_id, epoch in (
        ("a member", member.id, member.epoch),
        ("a later epoch", member.id, member.epoch + 1),
        ("an unknown member", "nobody", member.epoch),
        ("an outsider", "", -1),
    ):
        claim = {"member_id": member_id, "generation_id_or_member_epoch": epoch}
        topics = committing(s.sample())
        s.check(f"a commit of {label}", "OffsetCommit", topics=topics, **group.address | claim)
        asked = {"group_id": group.id, "member_id": member_id or None, "member_epoch": epoch}
        s.check(f"the offsets for {label}", "OffsetFetch", groups=[asked], **there)
