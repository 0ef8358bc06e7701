"""kafka-python behind the line protocol of tests/interop/clients.py."""

import lines
from kafka import KafkaConsumer, KafkaProducer


def send(topic, settings):
    producer = KafkaProducer(**lines.as_keywords(settings))
    for value in lines.values():
        delivery = producer.send(topic, key=value, value=value)
        delivery.add_errback(lambda failed, _error: lines.show(failed), value)
    producer.close()


def follow(topic, settings):
    consumer = KafkaConsumer(topic, **lines.as_keywords(settings))
    while not lines.stopping.is_set():
        for records in consumer.poll(timeout_ms=200).values():
            for record in records:
                lines.show(record.value)
    consumer.close()


if __name__ == "__main__":
    lines.main(send, follow)
