"""A producer and a consumer that behave, and time each record from the one to the other."""

import struct
import time

from kafka import KafkaConsumer, KafkaProducer, TopicPartition

from tests.interop.stage import PATIENCE_SECONDS, expect

STAMP = struct.Struct(">qd")  # The record's number, and when it was sent.

# The last two need memory for their frames, which the mob is using up.
SIZES = (100, 1000, 20_000, 200_000)


class GoodClient:
    def __init__(self, door, topic):
        self.topic = topic
        self.count = 0
        self.producer = KafkaProducer(**door.client_options(), acks="all", retries=0)
        self.consumer = KafkaConsumer(**door.client_options(), auto_offset_reset="earliest")
        self.consumer.assign([TopicPartition(topic, 0)])

    def close(self):
        self.producer.close()
        self.consumer.close()

    def round_trip(self):
        """Writes a record and reads it back, with no retry. Returns the milliseconds it took."""
        value = STAMP.pack(self.count, time.monotonic()).ljust(SIZES[self.count % len(SIZES)])
        self.producer.send(self.topic, value).get(PATIENCE_SECONDS)
        polled = self.consumer.poll(PATIENCE_SECONDS * 1000)
        read = [(each.offset, each.value) for records in polled.values() for each in records]
        expect(read == [(self.count, value)], f"record {self.count} did not come back as it was")
        self.count += 1
        return (time.monotonic() - STAMP.unpack_from(value)[1]) * 1000
