"""The clients that misbehave, all at once. Each that is disconnected comes back."""

import asyncio
import collections
import contextlib
import resource
import socket
import struct
import time

from kafka.protocol import fetch, produce
from kafka.protocol.parser import KafkaProtocol

from local_cluster.plan import HOST
from tests.differential.batches import batch
from tests.drills.memory_cap.bombs import BOMBS, MIB
from tests.interop.stage import expect

IDLE_COUNT = 10_000
DEAF_COUNT = 200
HALF_SENDER_COUNT = 100
HALF_SENT_SIZES = (MIB, 4 * MIB, 15 * MIB)

RETURN_SECONDS = 1
BOMB_PAUSE_SECONDS = 0.25
MESSAGE_TOO_LARGE = 10


def encode(request):
    protocol = KafkaProtocol(client_id="mob")
    protocol.send_request(request)
    return protocol.send_bytes()


async def receive(reader, request):
    size = int.from_bytes(await reader.readexactly(4), "big")
    return request.RESPONSE_TYPE.decode((await reader.readexactly(size))[4:])


class Mob:
    """`topic` has one partition, with many megabytes in it, which the broker at `port` leads."""

    def __init__(self, port, topic):
        self.address = (HOST, port)
        self.topic = topic
        self.tally = collections.Counter()
        self.bombs = {codec: self._bomb_request(codec) for codec in BOMBS}
        self.zeros = memoryview(bytes(max(HALF_SENT_SIZES)))

    def _bomb_request(self, codec):
        payload, size = BOMBS[codec]()
        records = batch([int(time.time() * 1000)], codec, payload=payload)
        request = produce.ProduceRequest[7](None, 1, 30_000, [(self.topic, [(0, records)])])
        return f"{codec} batches of {len(records) >> 10} KiB that hold {size >> 20} MiB", request

    async def _connect(self):
        connection = socket.socket()
        connection.setblocking(False)
        await asyncio.get_running_loop().sock_connect(connection, self.address)
        return connection

    async def _keep_sending(self, kind, *parts):
        """Sends, and then neither sends nor reads until the broker hangs up."""
        loop = asyncio.get_running_loop()
        while True:
            with contextlib.suppress(ConnectionError), await self._connect() as connection:
                self.tally[f"connections that {kind}"] += 1
                for part in parts:
                    await loop.sock_sendall(connection, part)
                while is_established(connection):
                    await asyncio.sleep(RETURN_SECONDS)
            await asyncio.sleep(RETURN_SECONDS)

    def _never_read(self):
        wanted = [(self.topic, [(0, 0, 50 * MIB)])]
        request = encode(fetch.FetchRequest[4](-1, 500, 1, 50 * MIB, 0, wanted))
        return self._keep_sending("never read", request * 100)

    def _send_half(self, number):
        size = HALF_SENT_SIZES[number % len(HALF_SENT_SIZES)]
        return self._keep_sending(
            "sent half a frame", struct.pack(">i", size), self.zeros[: size // 2]
        )

    async def _bomb(self, name, request):
        frame = encode(request)
        while True:
            with contextlib.suppress(ConnectionError, asyncio.IncompleteReadError):
                reader, writer = await asyncio.open_connection(*self.address)
                with contextlib.closing(writer):
                    while True:
                        writer.write(frame)
                        error = (await receive(reader, request)).topics[0][1][0][1]
                        expect(error == MESSAGE_TOO_LARGE, f"{name} got error {error}")
                        self.tally[f"refused {name}"] += 1
                        await asyncio.sleep(BOMB_PAUSE_SECONDS)
            await asyncio.sleep(RETURN_SECONDS)

    async def _riot(self, seconds, rioting, may_end):
        with contextlib.ExitStack() as stack:
            idle = [stack.enter_context(await self._connect()) for _ in range(IDLE_COUNT)]
            rioting.set()
            rioters = asyncio.gather(
                *(self._bomb(*bomb) for bomb in self.bombs.values()),
                *(self._never_read() for _ in range(DEAF_COUNT)),
                *map(self._send_half, range(HALF_SENDER_COUNT)),
            )
            await asyncio.wait([rioters], timeout=seconds)
            while not rioters.done() and not may_end.is_set():
                await asyncio.wait([rioters], timeout=RETURN_SECONDS)
            rioting.clear()
            rioters.cancel()
            with contextlib.suppress(asyncio.CancelledError):
                await rioters
            kept = sum(map(is_established, idle))
        expect(kept == IDLE_COUNT, f"only {kept} idle connections were kept")
        self.tally["idle connections, all kept"] = kept
        for name, _ in self.bombs.values():
            expect(self.tally[f"refused {name}"], f"{name} got no answer")

    def run(self, seconds, rioting, may_end):
        """Sets the event `rioting` while all are at work. Returns how often each thing happened."""
        _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
        resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))
        asyncio.run(self._riot(seconds, rioting, may_end))
        return self.tally


def is_established(connection):
    established = b"\1"
    return connection.getsockopt(socket.IPPROTO_TCP, socket.TCP_INFO, 1) == established


def riot(port, topic, seconds, rioting, may_end):
    return Mob(port, topic).run(seconds, rioting, may_end)
