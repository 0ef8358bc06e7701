"""aiokafka behind the line protocol of tests/interop/clients.py."""

import asyncio
from functools import partial

import lines
from aiokafka import AIOKafkaConsumer, AIOKafkaProducer


def show_if_failed(value, delivery):
    if delivery.exception():
        lines.show(value)


async def send(topic, settings):
    values = lines.values()
    async with AIOKafkaProducer(**lines.as_keywords(settings)) as producer:
        while value := await asyncio.to_thread(next, values, None):
            delivery = await producer.send(topic, key=value, value=value)
            delivery.add_done_callback(partial(show_if_failed, value))


async def follow(topic, settings):
    async with AIOKafkaConsumer(topic, **lines.as_keywords(settings)) as consumer:
        while not lines.stopping.is_set():
            for records in (await consumer.getmany(timeout_ms=200)).values():
                for record in records:
                    lines.show(record.value)


if __name__ == "__main__":
    lines.main(lambda *given: asyncio.run(send(*given)), lambda *given: asyncio.run(follow(*given)))
