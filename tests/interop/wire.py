"""Single requests to a broker, to set a scene and to see its state without a client's retries."""

import socket

from kafka.coordinator.protocol import ConsumerProtocolMemberAssignment
from kafka.protocol import admin, commit, metadata
from kafka.protocol.parser import KafkaProtocol

from local_cluster.plan import HOST
from tests.interop.stage import PATIENCE_SECONDS, await_equal, expect

TIMEOUT_MS = PATIENCE_SECONDS * 1000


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


def isr_sizes(stage, topic):
    """Those that any broker reports for any of the topic's partitions; 0 if it has no leader."""
    request = metadata.MetadataRequest[4]([topic], False)
    sizes = set()
    for broker in running(stage):
        partitions = ask(broker, request).topics[0][-1]
        sizes |= {len(isr) if leader > 0 else 0 for _, _, leader, _, isr in partitions} or {0}
    return sizes


def await_whole_isrs(stage, topic):
    await_equal(f"ISR sizes of {topic}", lambda: isr_sizes(stage, topic), {len(running(stage))})


def create_topic(stage, topic, partition_count):
    request = admin.CreateTopicsRequest[0]([(topic, partition_count, -1, [], [])], TIMEOUT_MS)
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
    partitions = [(index, offset, "") for index, offset in enumerate(offsets)]
    request = commit.OffsetCommitRequest[2](group, -1, "", -1, [(topic, partitions)])

    def errors():
        response = ask_coordinator(stage, group, request)
        return response and {error for _, error in response.topics[0][1]}

    await_equal(f"errors of a commit to {group}", errors, {0})


def committed_offsets(stage, group):
    """All that the group has, by topic and partition; None while that cannot be told."""
    response = ask_coordinator(stage, group, commit.OffsetFetchRequest[2](group, None))
    if not response or response.error_code:
        return None
    return [offset for _, partitions in response.topics for _, offset, _, _ in partitions]


def assignments(stage, group):
    """The partition numbers of each member, by its id. Empty unless the group is stable."""
    response = ask_coordinator(stage, group, admin.DescribeGroupsRequest[0]([group]))
    if not response or response.groups[0][2] != "Stable":
        return {}
    return {
        member_id: [
            each.partition for each in ConsumerProtocolMemberAssignment.decode(given).partitions()
        ]
        for member_id, *_, given in response.groups[0][-1]
    }
