"""confluent-kafka behind the line protocol of tests/interop/clients.py."""

import sys
import time

import lines
from confluent_kafka import Consumer, Producer


def show_if_failed(error, record):
    if error:
        print(error, file=sys.stderr)
        lines.show(record.value())


def with_token(settings):
    if "sasl.oauthbearer.config" not in settings:
        return settings
    return settings | {"oauth_cb": lambda token: (token, time.time() + 3600)}


def send(topic, settings):
    producer = Producer(with_token(settings))
    for value in lines.values():
        producer.produce(topic, key=value, value=value, on_delivery=show_if_failed)
        producer.poll(0)
    producer.flush()


def follow(topic, settings):
    consumer = Consumer(with_token(settings))
    consumer.subscribe([topic])
    while not lines.stopping.is_set():
        if (record := consumer.poll(0.2)) is None:
            continue
        if record.error():
            print(record.error(), file=sys.stderr)
        else:
            lines.show(record.value())
    consumer.close()


if __name__ == "__main__":
    lines.main(send, follow)
