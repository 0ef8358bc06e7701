"""Single requests to a broker, to set a scene and to see its state without a client's retries."""

import socket
from collections import namedtuple

from kafka.coordinator.protocol import ConsumerProtocolMemberAssignment
from kafka.protocol import admin, commit, metadata, offset
from kafka.protocol.parser import KafkaProtocol

from local_cluster.plan import HOST
from tests.interop import consumer_group_describe, list_transactions
from tests.interop.stage import PATIENCE_SECONDS, await_equal, expect

TIMEOUT_MS = PATIENCE_SECONDS * 1000
LATEST = -1
READ_UNCOMMITTED, READ_COMMITTED = 0, 1

Partition = namedtuple("Partition", "index leader replicas isr")


def ask(broker, request):
    protocol = KafkaProtocol(client_id="interop")
    protocol.send_request(request)
    with socket.create_connection((HOST, broker.ports[0]), PATIENCE_SECONDS) as connection:
        connection.sendall(protocol.send_bytes())
        while True:
            received = connection.recv(1 << 16)
            expect(received, f"{broker.name} closed the connection on {request}")
            for _, response in protocol.receive_bytes(received):
                return response


def running(stage):
    return [broker for broker in stage.brokers if broker.process()]


def views(stage, topic):
    """What each running broker says of the topic's partitions, in their order."""
    request = metadata.MetadataRequest[4]([topic], False)
    answers = (ask(broker, request).topics[0][-1] for broker in running(stage))
    return [sorted(Partition(*fields[1:]) for fields in answer) for answer in answers]


def isr_sizes(stage, topic):
    """Those that any broker reports for any of the topic's partitions; 0 if it has no leader."""
    sizes = set()
    for view in views(stage, topic):
        sizes |= {len(each.isr) if each.leader > 0 else 0 for each in view} or {0}
    return sizes


def topic_names(stage):
    return [each[1] for each in ask(running(stage)[0], metadata.MetadataRequest[1](None)).topics]


def end_offsets(stage, topic, isolation=READ_UNCOMMITTED):
    """By partition; None while that cannot be told."""
    indexes = range(len(views(stage, topic)[0]))
    wanted = [(topic, [(index, LATEST) for index in indexes])]
    request = offset.OffsetRequest[2](-1, isolation, wanted)
    ends = {
        index: end
        for broker in running(stage)
        for index, error, _, end in ask(broker, request).topics[0][1]
        if not error
    }
    return [ends[index] for index in indexes] if len(ends) == len(indexes) else None


def await_whole_isrs(stage, topic):
    await_equal(f"ISR sizes of {topic}", lambda: isr_sizes(stage, topic), {len(running(stage))})


def create_topic(stage, topic, partition_count, settings=None):
    wanted = (topic, partition_count, -1, [], list((settings or {}).items()))
    request = admin.CreateTopicsRequest[0]([wanted], TIMEOUT_MS)
    errors = ask(running(stage)[0], request).topic_errors
    expect(errors == [(topic, 0)], f"CreateTopics gave {errors}")
    await_whole_isrs(stage, topic)


def delete_topic(stage, topic):
    request = admin.DeleteTopicsRequest[0]([topic], TIMEOUT_MS)
    errors = ask(running(stage)[0], request).topic_error_codes
    expect(errors == [(topic, 0)], f"DeleteTopics gave {errors}")


def coordinator(stage, group):
    """None while the group has none that runs."""
    response = ask(running(stage)[0], commit.GroupCoordinatorRequest[0](group))
    return next((each for each in running(stage) if each.number == response.coordinator_id), None)


def ask_coordinator(stage, group, request):
    broker = coordinator(stage, group)
    return broker and ask(broker, request)


def commit_offsets(stage, group, topic, offsets):
    """From outside the group. `offsets` is by partition."""
    partitions = [(index, each, "") for index, each in enumerate(offsets)]
    request = commit.OffsetCommitRequest[2](group, -1, "", -1, [(topic, partitions)])

    def errors():
        response = ask_coordinator(stage, group, request)
        return response and {error for _, error in response.topics[0][1]}

    await_equal(f"errors of a commit to {group}", errors, {0})


def committed_offsets(stage, group, topic=None):
    """All that the group has, or those in one topic, in order; None while that cannot be told."""
    response = ask_coordinator(stage, group, commit.OffsetFetchRequest[2](group, None))
    if not response or response.error_code:
        return None
    topics = (partitions for name, partitions in response.topics if topic in (None, name))
    return [each[1] for partitions in topics for each in sorted(partitions)]


def lags(stage, group, topic):
    """By partition; None while that cannot be told."""
    ends, committed = end_offsets(stage, topic), committed_offsets(stage, group, topic)
    if not ends or len(committed or []) != len(ends):
        return None
    return [end - at for end, at in zip(ends, committed, strict=True)]


def open_transactions(stage):
    """Each one's coordinator, by its transactional id."""
    return {
        listing[0]: broker
        for broker in running(stage)
        for listing in ask(broker, list_transactions.request("Ongoing")).listings
    }


def is_stable(stage, topic):
    """Whether a read_committed reader is known to reach its end."""
    ends = end_offsets(stage, topic)
    return bool(ends) and ends == end_offsets(stage, topic, READ_COMMITTED)


def await_stability(stage):
    await_equal(
        "topics with an open transaction",
        lambda: [topic for topic in topic_names(stage) if not is_stable(stage, topic)],
        [],
    )


def await_open_transaction(stage, topic, meanwhile):
    """Until one has records in the topic. Returns the coordinator of an open one."""
    coordinators = []

    def is_open():
        coordinators[:] = open_transactions(stage).values()
        return bool(coordinators) and not is_stable(stage, topic)

    await_equal(f"a transaction is open in {topic}", is_open, True, meanwhile)
    return coordinators[0]


def classic_assignments(broker, group):
    *_, state, _, _, members = ask(broker, admin.DescribeGroupsRequest[0]([group])).groups[0]
    return {
        member_id: [
            each.partition for each in ConsumerProtocolMemberAssignment.decode(given).partitions()
        ]
        for member_id, *_, given in members
        if state == "Stable"
    }


def assignments(stage, group):
    """The group's protocol, and each member's partition numbers by its id if it is stable."""
    if not (broker := coordinator(stage, group)):
        return None, {}
    request = consumer_group_describe.request(group)
    described = ask(broker, request).to_object()["groups"][0]
    if described["error_code"]:
        return "classic", classic_assignments(broker, group)
    return "consumer", {
        member["id"]: [index for topic in member["assigned"] for index in topic["partitions"]]
        for member in described["members"]
        if described["state"] == "Stable"
    }
