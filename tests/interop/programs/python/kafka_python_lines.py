"""kafka-python behind the line protocol of tests/interop/clients.py."""

import sys
from types import SimpleNamespace

import lines
from kafka import KafkaConsumer, KafkaProducer


def keywords(settings):
    given = lines.as_keywords(settings)
    if token := given.pop("token", None):
        given["sasl_oauth_token_provider"] = SimpleNamespace(token=lambda: token)
    return given


def show_failure(value, error):
    print(error, file=sys.stderr)
    lines.show(value)


def send(topic, settings):
    producer = KafkaProducer(**keywords(settings))
    for value in lines.values():
        delivery = producer.send(topic, key=value, value=value)
        delivery.add_errback(show_failure, value)
    producer.close()


def follow(topic, settings):
    consumer = KafkaConsumer(topic, **keywords(settings))
    while not lines.stopping.is_set():
        for records in consumer.poll(timeout_ms=200).values():
            for record in records:
                lines.show(record.value)
    consumer.close()


if __name__ == "__main__":
    lines.main(send, follow)
