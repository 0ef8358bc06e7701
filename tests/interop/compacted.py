"""Every client reads a compacted topic, with its gaps and its empty batches."""

import re
import time

from tests.interop import clients, segments, wire
from tests.interop.player import Player
from tests.interop.stage import await_equal, expect, run, step
from tests.interop.tools import dump_log

TOPIC = "compacted"
SETTINGS = {
    "cleanup.policy": "compact",
    "max.compaction.lag.ms": "100",
    "delete.retention.ms": "100",
}

# The first, third and last lose every record, and the second its first and last. A key with no
# value is a tombstone.
BATCHES = (
    ("a:a1", "b:b1"),
    ("c:c1", "d:d1", "e:e1", "f:f1"),
    ("a:a2", "g:g1"),
    ("a:a3", "b:b2", "c:c2", "f:f2"),
    ("g:",),
)
SURVIVORS = ["d1", "e1", "a3", "b2", "c2", "f2"]
LONGER_THAN_A_FETCH_SECONDS = 1.5


def write(stage, records):
    writer = [*clients.Kcat(stage).sender(TOPIC), "-Z", "-Xenable.idempotence=true"]
    run(writer, input="\n".join(records) + "\n")


def check_cleaning(stage):
    wire.create_topic(stage, TOPIC, 1, SETTINGS)
    for batch in BATCHES:
        write(stage, batch)
    counts = [len(SURVIVORS)] * len(stage.brokers)
    await_equal("stored records", lambda: segments.stored_record_counts(stage, TOPIC), counts)

    text = dump_log(stage, segments.segment_files(stage.brokers[0], TOPIC), "--print-data-log")
    is_sound = "isvalid: false" not in text and "invalid bytes" not in text
    expect(is_sound and re.findall(r"payload: (.*)", text) == SURVIVORS, f"unexpected:\n{text}")


def await_printed(readers, values):
    for reader in readers:
        await_equal(f"what {reader.name} has read", reader.printed, values)


def check_readers(stage):
    readers = []
    try:
        for client in clients.LIBRARIES:
            group = f"{TOPIC}-{client.name}"
            wire.commit_offsets(stage, group, TOPIC, [0])
            readers.append(Player(stage, group))
            readers[-1].start(client(stage).member(TOPIC, group))
        await_printed(readers, SURVIVORS)
        # They are now at the empty batch that ends the log, and get it once a fetch has waited.
        time.sleep(LONGER_THAN_A_FETCH_SECONDS)
        write(stage, ["h:h1"])
        await_printed(readers, [*SURVIVORS, "h1"])
    finally:
        for reader in readers:
            reader.kill()


def check_compacted(stage):
    with step("kafka-dump-log.sh reads a compacted log"):
        check_cleaning(stage)
    with step("every client reads it, and gets past a removed tombstone at its end"):
        check_readers(stage)
    wire.delete_topic(stage, TOPIC)
