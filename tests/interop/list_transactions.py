"""ListTransactions version 0, which kafka-python 2.0.2 lacks, built from its codec."""

from kafka.protocol import api
from kafka.protocol.types import Int16, Int32, Int64, Schema

from tests.interop.compact import NO_TAGS, TEXT, CompactArray

LISTINGS = CompactArray(("id", TEXT), ("producer_id", Int64), ("state", TEXT), NO_TAGS)


class Response(api.Response):
    API_KEY, API_VERSION = 66, 0
    # The first tags are the header's, which the codec does not expect.
    SCHEMA = Schema(
        *(NO_TAGS, ("throttle_time_ms", Int32), ("error_code", Int16)),
        *(("unknown_states", CompactArray(TEXT)), ("listings", LISTINGS), NO_TAGS),
    )


class Request(api.Request):
    API_KEY, API_VERSION = 66, 0
    RESPONSE_TYPE = Response
    SCHEMA = Schema(
        NO_TAGS, ("states", CompactArray(TEXT)), ("producer_ids", CompactArray(Int64)), NO_TAGS
    )


def request(state):
    return Request(0, [state], [], 0)
