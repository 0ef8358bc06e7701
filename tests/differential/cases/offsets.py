"""Groups' committed offsets."""

from functools import partial

from tests.differential.cases.classic_groups import Group, finish_rebalance
from tests.differential.scene import case


def committing(topic, offset=3, index=0, **fields):
    partition = {"partition_index": index, "committed_offset": offset} | fields
    return [topic.named(partitions=[partition])]


def check_offsets(s, label, group):
    s.check(label, "OffsetFetch", groups=[{"group_id": group.id}], to=group.coordinator)


@case("OffsetCommit")
def commits_from_outside(s):
    group, sample = Group(s), s.sample()

    def commit(label, topics, **request):
        s.check(label, topics=topics, **group.address | request)

    commit("a generation of an unknown group", committing(sample), generation_id_or_member_epoch=1)
    commit("an offset", committing(sample, committed_metadata="note", committed_leader_epoch=0))
    commit("null metadata, and a negative offset", committing(sample, -5, index=1))
    commit("too much metadata", committing(sample, index=2, committed_metadata="x" * 5000))
    commit("an unknown partition", committing(sample, index=9))
    commit("an unknown topic", committing(s.absent_topic()))
    commit("another broker", committing(sample), to=group.stranger)
    commit("no topics", [])
    check_offsets(s, "what was committed", group)


@case("OffsetCommit")
def commits_of_members(s):
    group = Group(s)
    member = group.join("instance")
    own = {"member_id": member, "generation_id_or_member_epoch": group.generation}

    def commit(label, **fields):
        s.check(label, topics=committing(s.sample()), **group.address | own | fields)

    commit("before the assignment")
    group.sync(member)
    commit("a member")
    commit("another generation", generation_id_or_member_epoch=9)
    commit("an unknown member", member_id="nobody")
    commit("an outsider", member_id="", generation_id_or_member_epoch=-1)
    if s.version >= 7:
        commit("a fenced instance", member_id="nobody", group_instance_id="instance")
    newcomer = group.unsettle(member)
    commit("during a rebalance")
    finish_rebalance(group, member, newcomer)
    commit("a member that has left")


@case("OffsetFetch")
def fetching(s):
    group, sample = Group(s), s.sample()

    def fetch(label, topics, to=group.coordinator, **request):
        asked = {"group_id": group.id, "topics": topics}
        s.check(label, groups=[asked], to=to, **asked | request)

    some = [sample.named(partition_indexes=[0, 1, 9])]
    fetch("an unknown group", some)
    note = {"committed_metadata": "note", "committed_leader_epoch": 0}
    s.do("OffsetCommit", topics=committing(sample, **note), **group.address)
    fetch("some partitions", some)
    fetch("stable offsets", some, require_stable=True)
    fetch("an unknown topic", [s.absent_topic().named(partition_indexes=[0])])
    fetch("no topics", [])
    fetch("another broker", some, to=group.stranger)
    if s.version >= 2:
        fetch("all", None)
    if s.version >= 8:
        asked = [{"group_id": group.id, "topics": some}]
        s.check("a repeat", groups=asked * 2, to=group.coordinator)
        s.check("no groups")


@case("OffsetDelete")
def deleting_offsets(s):
    group, sample, other = Group(s), s.sample(), s.topic()

    def delete(label, *names, **request):
        topics = [{"name": name, "partition_indexes": [0, 9]} for name in names]
        s.check(label, topics=topics, **group.address | request)

    offsets = partial(check_offsets, s, group=group)
    delete("an unknown group", sample.name)
    delete("an empty group id", sample.name, group_id="", to=s.coordinator(""))
    delete("another broker", sample.name, to=group.stranger)
    group.commit()
    group.commit(topic=other)
    member = group.settle()
    delete("subscribed and other topics", sample.name, other.name, s.name("absent"))
    offsets("what a member keeps")
    group.leave(member)
    delete("an empty group", sample.name)
    offsets("what is left")
