"""The clients that misbehave, all at once. Each that is disconnected comes back."""

import collections
import contextlib
import itertools
import queue
import resource
import socket
import ssl
import struct
import threading
import time
from concurrent.futures import ThreadPoolExecutor

from kafka.protocol import admin, fetch, produce

from tests.differential.batches import batch
from tests.drills.memory_cap.bombs import BOMBS, MIB
from tests.drills.memory_cap.door import ask, credulous_context, encode, read_frame
from tests.interop.stage import expect

IDLE_COUNT = 10_000
DEAF_COUNT = 200
HALF_SENDER_COUNT = 100
HALF_SENT_SIZES = (MIB, 4 * MIB, 10 * MIB)
STRANGER_COUNT = 2000

OPENER_COUNT = 3
RETURN_SECONDS = 1
BOMB_PAUSE_SECONDS = 0.25
MESSAGE_TOO_LARGE = 10

FIRST_REQUEST = encode(admin.ApiVersionRequest[0]())
HUGE_HELLO_START = bytes.fromhex("160301000401020000")
LOGIN_FRAME_START = struct.pack(">i", 500_000) + bytes(50_000)

Signals = collections.namedtuple("Signals", "gathered may_riot may_end")


def is_established(connection):
    established = b"\1"
    return connection.getsockopt(socket.IPPROTO_TCP, socket.TCP_INFO, 1) == established


def client_hello():
    output = ssl.MemoryBIO()
    with contextlib.suppress(ssl.SSLWantReadError):
        credulous_context().wrap_bio(ssl.MemoryBIO(), output).do_handshake()
    return output.read()


class Mob:
    """`topic` has one partition, with many megabytes in it, which the door's broker leads.

    Its threads end only with their process.
    """

    def __init__(self, door, topic):
        self.door = door
        self.topic = topic
        self.events = []
        self.failures = queue.SimpleQueue()
        self.idle = []

    def _start(self, visit, *arguments):
        def keep_visiting():
            try:
                while True:
                    with contextlib.suppress(OSError):
                        visit(*arguments)
                    time.sleep(RETURN_SECONDS)
            except Exception as error:
                self.failures.put(error)

        threading.Thread(target=keep_visiting, daemon=True).start()

    def _open_idle(self, _):
        """After one request, as a real client has made. Only the bare socket is kept."""
        connection = self.door.enter()
        connection.sendall(FIRST_REQUEST)
        read_frame(connection)
        return socket.socket(fileno=connection.detach())

    def _send_and_stall(self, kind, *parts):
        with self.door.enter() as connection:
            self.events.append(f"connections that {kind}")
            for part in parts:
                connection.sendall(part)
            while is_established(connection):
                time.sleep(RETURN_SECONDS)

    def _bomb(self, name, request):
        with self.door.enter() as connection:
            while True:
                error = ask(connection, request).topics[0][1][0][1]
                expect(error == MESSAGE_TOO_LARGE, f"{name} got error {error}")
                self.events.append(name)
                time.sleep(BOMB_PAUSE_SECONDS)

    def _replace_strangers(self, strangers, openings):
        for place, stranger in enumerate(strangers):
            if stranger is None or not is_established(stranger):
                strangers[place] = self.door.knock()
                self.events.append("connections that never finished their handshake or login")
                with contextlib.suppress(OSError):
                    strangers[place].sendall(openings[place % len(openings)])

    def _start_bombs(self):
        """Returns what each one's refusals are counted as."""
        names = []
        for codec, make in BOMBS.items():
            payload, size = make()
            records = batch([int(time.time() * 1000)], codec, payload=payload)
            names.append(f"refused {codec} batches of {len(records) >> 10} KiB: {size >> 20} MiB")
            request = produce.ProduceRequest[7](None, 1, 30_000, [(self.topic, [(0, records)])])
            self._start(self._bomb, names[-1], request)
        return names

    def _start_stallers(self):
        read = fetch.FetchRequest[4](-1, 500, 1, 50 * MIB, 0, [(self.topic, [(0, 0, 50 * MIB)])])
        for _ in range(DEAF_COUNT):
            self._start(self._send_and_stall, "never read", encode(read) * 100)
        halves = [struct.pack(">i", size) + bytes(size // 2) for size in HALF_SENT_SIZES]
        for half in itertools.islice(itertools.cycle(halves), HALF_SENDER_COUNT):
            self._start(self._send_and_stall, "sent half a frame", half)

    def _start_strangers(self):
        door = self.door
        openings = [client_hello(), HUGE_HELLO_START] if door.has_tls else [LOGIN_FRAME_START]
        self._start(self._replace_strangers, [None] * STRANGER_COUNT, [b"", *openings])

    def gather(self):
        _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
        resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))
        with ThreadPoolExecutor(OPENER_COUNT) as openers:
            self.idle = list(openers.map(self._open_idle, range(IDLE_COUNT)))

    def riot(self, seconds, may_end):
        """Returns how often each thing happened."""
        bombs = self._start_bombs()
        self._start_stallers()
        if self.door.has_tls or self.door.has_sasl:
            self._start_strangers()
        time.sleep(seconds)
        may_end.wait()
        if not self.failures.empty():
            raise self.failures.get()
        kept = sum(map(is_established, self.idle))
        expect(kept == IDLE_COUNT, f"only {kept} idle connections were kept")
        tally = collections.Counter(self.events.copy())
        for name in bombs:
            expect(tally[name], f"there were no {name}")
        return {**tally, "idle connections, all kept": kept}


def gather_and_riot(door, topic, seconds, signals):
    mob = Mob(door, topic)
    try:
        mob.gather()
    finally:
        signals.gathered.set()
    signals.may_riot.wait()
    return mob.riot(seconds, signals.may_end)
