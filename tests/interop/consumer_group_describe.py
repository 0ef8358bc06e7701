"""ConsumerGroupDescribe version 0, which kafka-python 2.0.2 lacks, built from its codec."""

from kafka.protocol import api
from kafka.protocol.types import Boolean, Int16, Int32, Int64, Schema

from tests.interop.compact import NO_TAGS, TEXT, CompactArray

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
