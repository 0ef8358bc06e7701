"""Kafka's own tools, against the cluster and against its files."""

import re

from tests.interop import clients, segments, wire
from tests.interop.stage import await_equal, expect, run, step

TOPIC = "by-tools"


def topics_tool(stage, *arguments):
    return run(stage.kafka_tool("topics", *arguments))


def dump_log(stage, files, *options):
    def surplus():
        return sum(
            path.stat().st_size - sum(b.size for b in segments.batches_in(path)) for path in files
        )

    # Until its next checkpoint, an active segment can end in zeroes, which the tool objects to.
    await_equal("bytes after the last batch", surplus, 0)
    tool = stage.kafka / "bin/kafka-dump-log.sh"
    return run([tool, "--files", ",".join(map(str, files)), *options])


def check_create_and_describe(stage):
    shape = ("--partitions", "3", "--replication-factor", "3", "--config", "retention.ms=3600000")
    topics_tool(stage, "--create", "--topic", TOPIC, *shape)
    wire.await_whole_isrs(stage, TOPIC)
    text = topics_tool(stage, "--describe", "--topic", TOPIC)
    summary = r"PartitionCount: 3\s+ReplicationFactor: 3\s+Configs: \S*retention\.ms=3600000"
    leaders = re.findall(r"Leader: (\d)\s+Replicas: \d,\d,\d\s+Isr: \d,\d,\d", text)
    expect(re.search(summary, text) and len(leaders) == 3, f"unexpected description:\n{text}")


def check_segments_are_read(stage):
    values = []
    for codec in segments.CODECS:
        batch = [f"{codec}-{number}-{'x' * 200}" for number in range(20)]
        run([*clients.Kcat(stage).producer(TOPIC, codec), "-p0"], input="\n".join(batch) + "\n")
        values += batch
    counts = [len(values)] * len(stage.brokers)
    await_equal("stored records", lambda: segments.stored_record_counts(stage, TOPIC), counts)

    files = segments.segment_files(stage.brokers[0], TOPIC)
    text = dump_log(stage, files, "--print-data-log")
    expect(re.findall(r"payload: (.*)", text) == values, f"unexpected records:\n{text}")
    codecs = set(re.findall(r"compresscodec: (\w+) crc: \d+ isvalid: true", text))
    is_sound = "isvalid: false" not in text and "invalid bytes" not in text
    expect(is_sound and codecs == set(segments.CODECS), f"unexpected batches:\n{text}")


def check_offsets_are_read(stage):
    wire.commit_offsets(stage, "dumped", TOPIC, [4711])

    def is_decoded():
        files = list(stage.brokers[0].data.glob("__consumer_offsets-*/*.log"))
        text = dump_log(stage, files, "--offsets-decoder")
        return bool(re.search(rf'"group":"dumped","topic":"{TOPIC}".*"offset":4711', text))

    await_equal("the commit is decoded", is_decoded, True)


def check_delete(stage):
    topics_tool(stage, "--delete", "--topic", TOPIC)
    await_equal("files", lambda: segments.stored_record_counts(stage, TOPIC), [0, 0, 0])
    await_equal("ISR sizes", lambda: wire.isr_sizes(stage, TOPIC), {0})
    listed = topics_tool(stage, "--list").split()
    expect(listed and TOPIC not in listed, f"unexpected topics: {listed}")


def check_tools(stage):
    with step("kafka-topics.sh creates and describes"):
        check_create_and_describe(stage)
    with step("kafka-dump-log.sh reads a segment that has every codec"):
        check_segments_are_read(stage)
    with step("kafka-dump-log.sh decodes the offsets topic"):
        check_offsets_are_read(stage)
    with step("kafka-topics.sh deletes"):
        check_delete(stage)
