"""Malformed, oversized and unknown requests, beside a client that must notice nothing."""

import contextlib
import random
import socket
import struct

from local_cluster.plan import HOST
from tests.interop.guarding.programs import await_serving, ballast
from tests.interop.stage import PATIENCE_SECONDS, expect, step

METADATA, API_VERSIONS, PEER_HELLO, CLUSTER_STATUS = 3, 18, 10000, 10022
UNSUPPORTED_VERSION = 35
REQUEST_MAX_BYTES = 104857600


def frame(key, version, body=b"", client=b"guards"):
    content = struct.pack(">hhih", key, version, 7, len(client)) + client + body
    return struct.pack(">i", len(content)) + content


BAD_FRAMES = {
    "an empty frame": bytes(4),
    "a negative size": struct.pack(">i", -5),
    "one byte over the limit": struct.pack(">i", REQUEST_MAX_BYTES + 1),
    "half a header": struct.pack(">ih", 2, METADATA),
    "an unknown API": frame(999, 0, client=b"\x1b[2J\nforged line"),
    "an unknown version": frame(METADATA, 99),
    "a missing body": frame(METADATA, 1),
    "two billion topics": frame(METADATA, 1, struct.pack(">i", 2**31 - 1)),
    "a name that runs past the end": frame(METADATA, 1, struct.pack(">ih", 1, 100)),
    "a node's handshake": frame(PEER_HELLO, 0, bytes(1)),
    "HTTP": b"GET / HTTP/1.1\r\n\r\n",
}


def connect(port):
    return socket.create_connection((HOST, port), PATIENCE_SECONDS)


def exchange(connection, request):
    """The reply's body, or None if the connection was closed instead."""
    with contextlib.suppress(ConnectionError), connection.makefile("rb") as replies:
        connection.sendall(request)
        if prefix := replies.read(4):
            return replies.read(int.from_bytes(prefix, "big"))[4:]
    return None


def ask_once(port, request):
    with connect(port) as connection:
        return exchange(connection, request)


def served_versions(connection):
    reply = exchange(connection, frame(API_VERSIONS, 0))
    expect(reply and reply[:2] == bytes(2), "an innocent client lost its connection")
    return [
        (key, version)
        for key, lowest, highest in struct.iter_unpack(">hhh", reply[6:])
        for version in range(lowest, highest + 1)
    ]


def send_noise(port, versions):
    """Hangs up after each, since noise can ask for no reply, or for a long wait."""
    chance = random.Random(1)
    for key, version in versions * 4:
        body = bytes(chance.choices(b"\0\0\0\0\0\1\1\2a\x7f\xff", k=chance.randrange(80)))
        with connect(port) as connection:
            connection.sendall(frame(key, version, body))


def check_frames(stage):
    broker = stage.brokers[0]
    client_port, internal_port = broker.ports
    with connect(client_port) as innocent:
        with step("a bad request costs its sender the connection, and nobody else anything"):
            for what, request in BAD_FRAMES.items():
                expect(ask_once(client_port, request) is None, f"{what} got a reply")
                served_versions(innocent)
            log = broker.log.read_text(errors="replace")
            expect(r"\x1b[2J\x0aforged line" in log, "the log does not name the bad client")

            refusal = ask_once(client_port, frame(API_VERSIONS, 999))
            expect(refusal[:2] == struct.pack(">h", UNSUPPORTED_VERSION), f"got {refusal}")

        with step("the nodes' own listeners serve no stranger"):
            for port in (internal_port, stage.cluster.node("controller-1").ports[0]):
                for request in (frame(CLUSTER_STATUS, 0, bytes(2)), *BAD_FRAMES.values()):
                    expect(ask_once(port, request) is None, f"port {port} answered {request}")

        with step("frames that never end, and noise for every API, stop nothing"):
            with contextlib.ExitStack() as stallers:
                for _ in range(20):
                    staller = stallers.enter_context(connect(client_port))
                    staller.sendall(struct.pack(">i", REQUEST_MAX_BYTES) + bytes(1000))
                large = frame(METADATA, 1, bytes(4 + 2_000_000))
                expect(exchange(innocent, large), "a large request was not served")
            send_noise(client_port, served_versions(innocent))
            served_versions(innocent)

    await_serving(stage)
    for node in stage.cluster.nodes:
        node.check_alive()
    # Noise can spell a topic's name.
    if names := ballast(stage, "topic", "list").split():
        ballast(stage, "topic", "delete", "--", *names)
