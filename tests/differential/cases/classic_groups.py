"""Groups of the classic protocol, and the APIs that find, describe and delete any group."""

import struct
from functools import partial

from tests.differential.scene import case, errors_in, succeeds

REBALANCE_IN_PROGRESS = 27


class Group:
    """Sends to the group's coordinator."""

    def __init__(self, s, suffix="group"):
        self.s = s
        self.id = s.name(suffix)
        self.coordinator = s.coordinator(self.id)
        self.stranger = self.coordinator % 3 + 1
        self.address = {"group_id": self.id, "to": self.coordinator}
        self.topic = s.sample().name
        self.generation = 0

    def joining(self, member_id="", **fields):
        name = self.topic.encode()
        subscription = struct.pack(">hih", 0, 1, len(name)) + name + struct.pack(">i", -1)
        return self.address | {
            "member_id": member_id,
            "session_timeout_ms": 30_000,
            "rebalance_timeout_ms": 30_000,
            "protocol_type": "consumer",
            "protocols": [{"name": "range", "metadata": subscription}],
            **fields,
        }

    def claim(self, member_id, **fields):
        return self.address | {"member_id": member_id, "generation_id": self.generation, **fields}

    def new_member_id(self, api="JoinGroup"):
        return self.s.ask(api, **self.joining())["member_id"]

    def join(self, instance_id=None):
        """As the only member."""
        member_id = "" if instance_id else self.new_member_id()
        joined = self.s.do("JoinGroup", **self.joining(member_id, group_instance_id=instance_id))
        self.generation = joined["generation_id"]
        return joined["member_id"]

    def settle(self, instance_id=None):
        member_id = self.join(instance_id)
        self.sync(member_id)
        return member_id

    def sync(self, member_id, assignment=b"share"):
        shares = [{"member_id": member_id, "assignment": assignment}]
        protocol = {"protocol_type": "consumer", "protocol_name": "range"}
        self.s.do("SyncGroup", **self.claim(member_id, assignments=shares, **protocol))

    def await_rebalance(self, member_id):
        def is_told(answer):
            return errors_in(answer) == {REBALANCE_IN_PROGRESS}

        self.s.ask("Heartbeat", until=is_told, **self.claim(member_id))

    def unsettle(self, member_id):
        """Starts a rebalance, and returns the newcomer's call."""
        call = self.s.send("JoinGroup", **self.joining(self.new_member_id()))
        self.await_rebalance(member_id)
        return call

    def leave(self, *member_ids):
        members = [{"member_id": each} for each in member_ids]
        self.s.ask("LeaveGroup", members=members, **self.address)

    def commit(self, offset=1, topic=None):
        """From outside the group."""
        partitions = [{"partition_index": 0, "committed_offset": offset}]
        topics = [(topic or self.s.sample()).named(partitions=partitions)]
        self.s.do("OffsetCommit", topics=topics, **self.address)


@case("FindCoordinator")
def finding(s):
    def find(label, *keys, **request):
        s.check(label, key=keys[0], coordinator_keys=list(keys), placed=True, **request)

    group = s.name("group")
    s.coordinator(group)
    find("a group", group)
    find("an empty id", "")
    if s.version >= 1:
        find("an unknown type", group, key_type=9)
        find("a share partition", group, key_type=2)
    if s.version >= 4:
        find("several", group, s.name("other"), group)
        s.check("none")


@case("JoinGroup")
def joining(s):
    group = Group(s)

    def join(label, member_id="", **fields):
        return s.check(label, **group.joining(member_id, **fields))

    join("an empty group id", group_id="", to=s.coordinator(""))
    join("another broker", to=group.stranger)
    join("too short a session", session_timeout_ms=1)
    join("too long a session", session_timeout_ms=2_000_000)
    join("no protocols", protocols=[])
    join("no protocol type", protocol_type="")
    join("an unknown member of an unknown group", "nobody")
    first = join("the first member")
    if s.version >= 4:
        first = join("the first member, with its id", first["member_id"])
    leader, group.generation = first["member_id"], first["generation_id"]
    join("the same again", leader)
    join("an unknown member", "nobody")
    join("another protocol type", protocol_type="connect")
    join("no common protocol", protocols=[{"name": "other"}])

    group.sync(leader)
    second = s.send(**group.joining(group.new_member_id(None) if s.version >= 4 else ""))
    group.await_rebalance(leader)
    led = s.ask(**group.joining(leader))
    follower = s.keep("the second member", second.answer())["member_id"]
    s.keep("the leader of two", led)
    group.leave(leader, follower)


@case("JoinGroup", since=5)
def static_members(s):
    group = Group(s)
    static = partial(group.joining, group_instance_id="instance")
    first = s.check("a static member", **static())
    group.generation = first["generation_id"]
    group.sync(first["member_id"])
    second = s.check("its next run", **static())
    s.check("its last run", **static(first["member_id"]))
    s.check("an unknown instance", **static(second["member_id"], group_instance_id="other"))
    group.leave(second["member_id"])


def check_claims(s, group, member_id):
    """What SyncGroup and Heartbeat refuse alike."""
    for label, fields in {
        "an empty group id": {"group_id": "", "to": s.coordinator("")},
        "an unknown group": Group(s, "absent").address,
        "another broker": {"to": group.stranger},
        "another generation": {"generation_id": 9},
    }.items():
        s.check(label, **group.claim(member_id) | fields)
    s.check("an unknown member", **group.claim("nobody"))
    if s.version >= 3:
        s.check("a fenced instance", **group.claim("nobody", group_instance_id="instance"))
        s.check("an unknown instance", **group.claim(member_id, group_instance_id="other"))


def finish_rebalance(group, member_id, newcomer):
    group.leave(member_id)
    group.leave(newcomer.answer()["member_id"])


@case("SyncGroup")
def syncing(s):
    group = Group(s)
    member = group.join("instance")
    claim = partial(group.claim, member, protocol_type="consumer", protocol_name="range")
    check_claims(s, group, member)
    if s.version >= 5:
        s.check("another protocol", **claim(protocol_name="other"))
        s.check("another protocol type", **claim(protocol_type="connect"))
    shares = [{"member_id": each, "assignment": b"share"} for each in (member, "nobody")]
    s.check("the leader", **claim(assignments=shares))
    s.check("the same again", **claim())
    newcomer = group.unsettle(member)
    s.check("during a rebalance", **claim())
    finish_rebalance(group, member, newcomer)


@case("Heartbeat")
def heartbeats(s):
    group = Group(s)
    member = group.join("instance")
    s.check("before the assignment", **group.claim(member))
    group.sync(member)
    s.check("a stable group", **group.claim(member))
    check_claims(s, group, member)
    newcomer = group.unsettle(member)
    s.check("during a rebalance", **group.claim(member))
    finish_rebalance(group, member, newcomer)
    s.check("an empty group", **group.claim(member))


@case("LeaveGroup")
def leaving(s):
    group = Group(s)

    def leave(label, member_id, instance_id=None, **fields):
        members = [{"member_id": member_id, "group_instance_id": instance_id}]
        s.check(label, member_id=member_id, members=members, **group.address | fields)

    leave("an unknown group", "nobody")
    member = group.settle("instance")
    leave("an empty group id", member, group_id="", to=s.coordinator(""))
    leave("another broker", member, to=group.stranger)
    leave("an unknown member", "nobody")
    leave("a member that has yet to join", group.new_member_id())
    if s.version >= 3:
        leave("a fenced instance", "nobody", "instance")
        leave("an unknown instance", "", "other")
        s.check("no members", **group.address)
        leave("an instance", "", "instance")
    leave("a member", member)
    leave("the same again", member)


@case("DescribeGroups")
def describing(s):
    group = Group(s)
    describe = partial(s.check, groups=[group.id], to=group.coordinator)
    describe("an unknown group")
    describe("an empty group id", groups=[""], to=s.coordinator(""))
    describe("another broker", to=group.stranger)
    describe("no groups", groups=[])
    group.commit()
    describe("only offsets")
    member = group.join("instance")
    describe("before the assignment")
    group.sync(member)
    describe("a stable group", include_authorized_operations=True)
    describe("a repeat", groups=[group.id] * 2)
    newcomer = group.unsettle(member)
    describe("during a rebalance")
    finish_rebalance(group, member, newcomer)
    describe("an empty group")


@case("ListGroups")
def listing(s):
    group = Group(s)
    listed = partial(s.check, to=group.coordinator, own_only=True, until=succeeds)
    group.commit()
    listed("only offsets")
    member = group.settle()
    listed("a stable group")
    listed("another broker", to=group.stranger)
    if s.version >= 4:
        for states in (["Stable"], ["stable", "Empty"], ["Empty"], ["unknown"]):
            listed(f"the states {states}", states_filter=states)
    if s.version >= 5:
        for types in (["classic"], ["Classic"], ["consumer"], ["unknown"]):
            listed(f"the types {types}", types_filter=types)
    group.leave(member)


@case("DeleteGroups")
def deleting(s):
    group = Group(s)
    delete = partial(s.check, groups_names=[group.id], to=group.coordinator)
    delete("an unknown group")
    delete("an empty group id", groups_names=[""], to=s.coordinator(""))
    delete("another broker", to=group.stranger)
    delete("no groups", groups_names=[])
    group.commit()
    member = group.settle()
    delete("a group with a member")
    group.leave(member)
    delete("an empty group, twice", groups_names=[group.id] * 2)
    s.check("its offsets", "OffsetFetch", groups=[{"group_id": group.id}], to=group.coordinator)
    delete("the same again")
