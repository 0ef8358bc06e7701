"""ConsumerGroupDescribe version 0, which kafka-python 2.0.2 lacks, built from its codec."""

from kafka.protocol import api
from kafka.protocol.types import Array, Boolean, Int8, Int16, Int32, Int64, Schema, String


def decode_size(data):
    """A varint that counts from 1, since 0 means null."""
    size, shift = 0, 0
    while (byte := data.read(1)[0]) & 0x80:
        size, shift = size | (byte & 0x7F) << shift, shift + 7
    return max(0, (size | byte << shift) - 1)


def encode_size(size):
    assert size < 0x7F
    return bytes([size + 1])


class CompactString(String):
    def encode(self, value):
        return encode_size(len(value)) + value.encode("ascii")

    def decode(self, data):
        return data.read(decode_size(data)).decode()


class CompactArray(Array):
    def encode(self, items):
        return encode_size(len(items)) + b"".join(map(self.array_of.encode, items))

    def decode(self, data):
        return [self.array_of.decode(data) for _ in range(decode_size(data))]


TEXT = CompactString()
NO_TAGS = ("tag_count", Int8)
TOPICS = CompactArray(
    *(("id_high", Int64), ("id_low", Int64), ("name", TEXT)),
    *(("partitions", CompactArray(Int32)), NO_TAGS),
)
MEMBERS = CompactArray(
    *(("id", TEXT), ("instance_id", TEXT), ("rack", TEXT), ("epoch", Int32)),
    *(("client_id", TEXT), ("host", TEXT), ("topics", CompactArray(TEXT)), ("regex", TEXT)),
    *(("assigned", TOPICS), NO_TAGS, ("target", TOPICS), NO_TAGS, NO_TAGS),
)
GROUPS = CompactArray(
    *(("error_code", Int16), ("error_message", TEXT), ("id", TEXT), ("state", TEXT)),
    *(("epoch", Int32), ("assignment_epoch", Int32), ("assignor", TEXT), ("members", MEMBERS)),
    *(("operations", Int32), NO_TAGS),
)


class Response(api.Response):
    API_KEY, API_VERSION = 69, 0
    # The first tags are the header's, which the codec does not expect.
    SCHEMA = Schema(NO_TAGS, ("throttle_time_ms", Int32), ("groups", GROUPS), NO_TAGS)


class Request(api.Request):
    API_KEY, API_VERSION = 69, 0
    RESPONSE_TYPE = Response
    SCHEMA = Schema(NO_TAGS, ("groups", CompactArray(TEXT)), ("operations", Boolean), NO_TAGS)


def request(group):
    return Request(0, [group], False, 0)
