"""Many clients that connect and log in at once, over TLS, played by one thread."""

import base64
import contextlib
import functools
import hashlib
import hmac
import resource
import secrets
import socket
import ssl
import struct
from collections.abc import Callable, Generator, Iterator

from bench.security import PASSWORD, USER
from local_cluster.node import ClusterError
from local_cluster.plan import HOST

SASL_HANDSHAKE, SASL_AUTHENTICATE = (17, 1), (36, 0)  # Each API's key and version.
PATIENCE_SECONDS = 30

# P-256, which every server has. Left to itself, a system may prefer a far costlier one.
KEY_EXCHANGE = "prime256v1"

# It yields whenever it has sent something, so that the others can send theirs before it waits.
Steps = Generator[None, None, bytes]


def call(client: ssl.SSLSocket, api: tuple[int, int], body: bytes) -> Steps:
    """Returns what follows the error code, with which both APIs begin their answers."""
    request = struct.pack(">hhih", *api, 0, -1) + body
    client.sendall(struct.pack(">i", len(request)) + request)
    yield
    with client.makefile("rb") as answer:
        size, _, code = struct.unpack(">iih", answer.read(10))
        if code != 0:
            raise ClusterError(f"a login was refused with error {code}")
        return answer.read(size - 6)


def authenticate(client: ssl.SSLSocket, message: str) -> Steps:
    body = struct.pack(">i", len(message)) + message.encode()
    answer = yield from call(client, SASL_AUTHENTICATE, body)
    (complaint_size,) = struct.unpack_from(">h", answer)
    return answer[2 + max(complaint_size, 0) + 4 :]


@functools.cache
def client_key(salt: str, iterations: int) -> bytes:
    """Real clients would each stretch the password, but on their own cores."""
    stretched = hashlib.pbkdf2_hmac("sha256", PASSWORD.encode(), base64.b64decode(salt), iterations)
    return hmac.digest(stretched, b"Client Key", "sha256")


def prove_by_scram(client: ssl.SSLSocket) -> Steps:
    first = f"n={USER},r={secrets.token_hex(16)}"
    challenge = (yield from authenticate(client, f"n,,{first}")).decode()
    nonce, salt, iterations = (field[2:] for field in challenge.split(","))
    key = client_key(salt, int(iterations))
    final = f"c=biws,r={nonce}"
    transcript = f"{first},{challenge},{final}".encode()
    signature = hmac.digest(hashlib.sha256(key).digest(), transcript, "sha256")
    proof = (int.from_bytes(key) ^ int.from_bytes(signature)).to_bytes(len(key))
    return (yield from authenticate(client, f"{final},p={base64.b64encode(proof).decode()}"))


def prove_plainly(client: ssl.SSLSocket) -> Steps:
    return authenticate(client, f"\0{USER}\0{PASSWORD}")


MECHANISMS: dict[str, Callable[[ssl.SSLSocket], Steps]] = {
    "SCRAM-SHA-256": prove_by_scram,
    "PLAIN": prove_plainly,
}


def log_in(client: ssl.SSLSocket, port: int, mechanism: str) -> Iterator[None]:
    client.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    client.settimeout(PATIENCE_SECONDS)
    client.connect((HOST, port))
    client.settimeout(0)
    with contextlib.suppress(ssl.SSLWantReadError):
        client.do_handshake()
    client.settimeout(PATIENCE_SECONDS)
    yield
    client.do_handshake()
    yield from call(client, SASL_HANDSHAKE, struct.pack(">h", len(mechanism)) + mechanism.encode())
    yield from MECHANISMS[mechanism](client)


@contextlib.contextmanager
def clients(count: int) -> Iterator[list[ssl.SSLSocket]]:
    """They are not connected yet, and take any certificate."""
    _, most_files = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
    context.set_ecdh_curve(KEY_EXCHANGE)
    with contextlib.ExitStack() as stack:
        yield [
            stack.enter_context(context.wrap_socket(socket.socket(), do_handshake_on_connect=False))
            for _ in range(count)
        ]


def log_all_in(crowd: list[ssl.SSLSocket], port: int, mechanism: str) -> None:
    """Every client takes each step before any takes the next."""
    for _ in zip(*(log_in(client, port, mechanism) for client in crowd), strict=True):
        pass
