"""Clients that stay, while their sessions end and the brokers' certificate is replaced."""

import contextlib
import ssl
import time
from pathlib import Path

from local_cluster.plan import HOST
from tests.interop.securing.visitors import VISITORS
from tests.interop.securing.ways import BRIEF, SESSION_SECONDS
from tests.interop.stage import await_equal, expect, step


def sockets(player):
    """Each has a name that no later one gets."""
    names = set()
    for descriptor in Path(f"/proc/{player.process.pid}/fd").iterdir():
        with contextlib.suppress(FileNotFoundError):
            names.add(descriptor.readlink().name)
    return {name for name in names if name.startswith("socket:")}


class Stay:
    """A client's producer and consumer, on a topic of one partition."""

    def __init__(self, stack, visitor):
        way = visitor.stage.ways["brief"]
        topic = way.own(visitor.name)
        visitor.stage.create_topics(topic, partition_count=1)
        self.visitor = visitor
        self.producer = stack.enter_context(visitor.start_producer(way, topic))
        self.consumer = stack.enter_context(visitor.start_consumer(way, topic, topic))

    def pass_record(self):
        """One that is sent on an ended session may be lost, so it sends until one has come."""
        sent = set()

        def send():
            self.consumer.check_alive()
            sent.add(value := self.visitor.stage.new_value())
            self.producer.feed([value])

        def has_come():
            return not sent.isdisjoint(self.consumer.printed())

        await_equal(f"{self.consumer.name} has a new record", has_come, True, send)

    def sockets(self):
        return sockets(self.producer) | sockets(self.consumer)


def outlast_a_session(stays):
    """Returns those that needed a new connection for a record after that."""
    before = {stay: stay.sockets() for stay in stays}
    time.sleep(SESSION_SECONDS)
    for stay in stays:
        stay.pass_record()
    return [stay for stay in stays if stay.sockets() - before[stay]]


def check_renewed_sessions(stays):
    """A client that is short of the CPU can miss its moment, so each has more than one try."""
    reconnected = outlast_a_session(stays)
    for stay in stays:
        is_as_told = stay.visitor.renews_sessions or stay in reconnected
        expect(is_as_told, f"{stay.visitor.name} kept its connections past their sessions")
    unproven = [stay for stay in reconnected if stay.visitor.renews_sessions]

    def try_again():
        unproven[:] = unproven and outlast_a_session(unproven)

    def names():
        return [stay.visitor.name for stay in unproven]

    await_equal("clients that have not renewed a session", names, [], try_again)


def served_certificates(stage):
    ports = (stage.cluster.port_of(BRIEF, broker.number) for broker in stage.brokers)
    return {ssl.get_server_certificate((HOST, port)) for port in ports}


def check_sessions(stage):
    with contextlib.ExitStack() as stack:
        with step("each client's producer and consumer come to stay"):
            stays = [Stay(stack, kind(stage)) for kind in VISITORS]
            for stay in stays:
                stay.pass_record()
        with step("the brokers' certificate is replaced under them"):
            old = served_certificates(stage)
            new = {stage.renew_certificate()}
            expect(new != old, "the certificate is the same")
            await_equal("the brokers' certificates", lambda: served_certificates(stage), new)
            for stay in stays:
                stay.pass_record()
        with step("those that can log in again keep their connections, and the others reconnect"):
            check_renewed_sessions(stays)
