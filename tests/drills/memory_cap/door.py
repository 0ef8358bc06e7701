"""One listener of a broker, and how a client gets in by it."""

import functools
import hashlib
import socket
import ssl
from dataclasses import dataclass
from pathlib import Path

from kafka.protocol import admin
from kafka.protocol.parser import KafkaProtocol
from kafka.scram import ScramClient

from local_cluster.plan import HOST

USER, PASSWORD, MECHANISM = "drill", "drill-password", "SCRAM-SHA-256"

stretch = functools.cache(hashlib.pbkdf2_hmac)


class QuickScram(ScramClient):
    """Stretches the password once for all connections."""

    def create_salted_password(self, salt, iterations):
        self.salted_password = stretch(self.hashname, self.password, salt, iterations)


def encode(request):
    protocol = KafkaProtocol(client_id="mob")
    protocol.send_request(request)
    return protocol.send_bytes()


def read_exactly(connection, size):
    received = bytearray()
    while len(received) < size:
        part = connection.recv(size - len(received))
        if not part:
            raise ConnectionError("the broker hung up")
        received += part
    return bytes(received)


def read_frame(connection):
    return read_exactly(connection, int.from_bytes(read_exactly(connection, 4), "big"))


def ask(connection, request):
    connection.sendall(encode(request))
    return request.RESPONSE_TYPE.decode(read_frame(connection)[4:])


def log_in(connection):
    def exchange(message):
        connection.sendall(len(message).to_bytes(4, "big") + message.encode())
        return read_frame(connection).decode()

    ask(connection, admin.SaslHandShakeRequest[0](MECHANISM))
    scram = QuickScram(USER, PASSWORD, MECHANISM)
    scram.process_server_first_message(exchange(scram.first_message()))
    scram.process_server_final_message(exchange(scram.final_message()))


@dataclass(frozen=True)
class Door:
    port: int
    protocol: str
    authority: Path

    @property
    def has_tls(self):
        return self.protocol.endswith("SSL")

    @property
    def has_sasl(self):
        return self.protocol.startswith("SASL")

    def client_options(self):
        """For kafka-python."""
        return {
            "bootstrap_servers": f"{HOST}:{self.port}",
            "api_version": (2, 5, 0),
            "security_protocol": self.protocol,
            "ssl_cafile": str(self.authority),
            "sasl_mechanism": MECHANISM,
            "sasl_plain_username": USER,
            "sasl_plain_password": PASSWORD,
        }

    def knock(self):
        """A bare connection."""
        connection = socket.create_connection((HOST, self.port))
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        return connection

    def enter(self):
        """A connection that may send any request."""
        connection = self.knock()
        if self.has_tls:
            connection = credulous_context().wrap_socket(connection)
        if self.has_sasl:
            log_in(connection)
        return connection


@functools.cache
def credulous_context():
    """Checking a certificate takes longer than all the rest of a connection."""
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.check_hostname = False
    context.verify_mode = ssl.CERT_NONE
    return context
