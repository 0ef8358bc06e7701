"""The types of the protocol's flexible versions, which kafka-python 2.0.2's codec lacks."""

from kafka.protocol.types import Array, Int8, String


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
