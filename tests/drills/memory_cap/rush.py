"""Clients that behave, but together want many times the broker's memory at the same moment."""

import asyncio
import contextlib
import time

from kafka.protocol import fetch, produce

from local_cluster.plan import HOST
from tests.differential.batches import batch, record
from tests.drills.memory_cap.mob import MIB, encode, receive
from tests.interop.stage import expect

CONSUMER_COUNT = 300
PRODUCER_COUNT = 200
REQUESTS_EACH = 2
RECORD_BYTES = 900_000


async def keep_asking(port, request, frame):
    """Returns the only partition of each reply. Being disconnected is an exception."""
    reader, writer = await asyncio.open_connection(HOST, port)
    with contextlib.closing(writer):
        for _ in range(REQUESTS_EACH):
            writer.write(frame)
            yield (await receive(reader, request)).topics[0][1][0]


async def consume(replies):
    async for _, error, *_, records in replies:
        expect(error == 0 and records, f"a consumer got error {error}, or no records")


async def publish(replies):
    async for _, error, *_ in replies:
        expect(error == 0, f"a producer got error {error}")


def rush(port, topic):
    """`topic` is as for the mob. Fails unless every request is served at its first attempt."""
    records = batch([int(time.time() * 1000)], payload=record(0, value=bytes(RECORD_BYTES)))
    read = fetch.FetchRequest[4](-1, 500, 1, 50 * MIB, 0, [(topic, [(0, 0, 50 * MIB)])])
    write = produce.ProduceRequest[7](None, -1, 30_000, [(topic, [(0, records)])])
    read_frame, write_frame = encode(read), encode(write)

    async def all_at_once():
        await asyncio.gather(
            *(consume(keep_asking(port, read, read_frame)) for _ in range(CONSUMER_COUNT)),
            *(publish(keep_asking(port, write, write_frame)) for _ in range(PRODUCER_COUNT)),
        )

    began = time.monotonic()
    asyncio.run(all_at_once())
    print(
        f"A rush of {CONSUMER_COUNT} consumers and {PRODUCER_COUNT} producers was served in "
        f"{time.monotonic() - began:.1f} s, and none was disconnected",
        flush=True,
    )
