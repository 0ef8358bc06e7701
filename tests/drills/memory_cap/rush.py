"""Clients that behave, but together want many times the broker's memory at the same moment."""

import contextlib
import time
from concurrent.futures import ThreadPoolExecutor

from kafka.protocol import fetch, produce

from tests.differential.batches import batch, record
from tests.drills.memory_cap.bombs import MIB
from tests.drills.memory_cap.door import ask
from tests.interop.stage import PATIENCE_SECONDS, expect

CONSUMER_COUNT = 300
PRODUCER_COUNT = 200
REQUESTS_EACH = 2
RECORD_BYTES = 900_000


def keep_asking(connection, request):
    connection.settimeout(PATIENCE_SECONDS)
    for _ in range(REQUESTS_EACH):
        _, error, *_, last = ask(connection, request).topics[0][1][0]
        expect(error == 0, f"a client of the rush got error {error}")
        expect(last != b"", "a consumer of the rush got no records")


def rush(door, topic):
    """`topic` is as for the mob. Fails unless every request is served at its first attempt."""
    records = batch([int(time.time() * 1000)], payload=record(0, value=bytes(RECORD_BYTES)))
    read = fetch.FetchRequest[4](-1, 500, 1, 50 * MIB, 0, [(topic, [(0, 0, 50 * MIB)])])
    write = produce.ProduceRequest[7](None, -1, 30_000, [(topic, [(0, records)])])
    requests = [read] * CONSUMER_COUNT + [write] * PRODUCER_COUNT
    with contextlib.ExitStack() as stack, ThreadPoolExecutor(len(requests)) as clients:
        connections = [stack.enter_context(door.enter()) for _ in requests]
        began = time.monotonic()
        list(clients.map(keep_asking, connections, requests))
    print(
        f"A rush of {CONSUMER_COUNT} consumers and {PRODUCER_COUNT} producers was served in "
        f"{time.monotonic() - began:.1f} s, and none was disconnected",
        flush=True,
    )
