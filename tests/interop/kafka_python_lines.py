"""A kafka-python client on default settings, whose records are lines.

produce BROKERS TOPIC         each line of standard input, as key and value
follow BROKERS TOPIC GROUP    prints records as they come, until SIGTERM
"""

import signal
import sys
import threading

from kafka import KafkaConsumer, KafkaProducer


def produce(brokers, topic):
    producer = KafkaProducer(bootstrap_servers=brokers)
    lines = sys.stdin.buffer.read().splitlines()
    for delivery in [producer.send(topic, key=line, value=line) for line in lines]:
        delivery.get()
    producer.close()


def follow(brokers, topic, group):
    stopping = threading.Event()
    signal.signal(signal.SIGTERM, lambda *_: stopping.set())
    consumer = KafkaConsumer(topic, bootstrap_servers=brokers, group_id=group)
    while not stopping.is_set():
        for records in consumer.poll(timeout_ms=100).values():
            for record in records:
                print(record.value.decode(), flush=True)
    consumer.close()


if __name__ == "__main__":
    {"produce": produce, "follow": follow}[sys.argv[1]](*sys.argv[2:])
