"""Kafka's own tools, against the cluster and against its files."""

import json
import re

from tests.interop import clients, segments, wire
from tests.interop.guarding.programs import expect_in
from tests.interop.stage import await_equal, expect, run, step

TOPIC = "by-tools"
RECORDS_PER_CODEC = 20


def topics_tool(stage, *arguments):
    return stage.run_tool("topics", *arguments)


def dump_log(stage, files, *options):
    def surplus():
        return sum(
            path.stat().st_size - sum(b.size for b in segments.batches_in(path)) for path in files
        )

    # Until its next checkpoint, an active segment can end in zeroes, which the tool objects to.
    await_equal("bytes after the last batch", surplus, 0)
    return stage.run_offline_tool("dump-log", "--files", ",".join(map(str, files)), *options)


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
        batch = [f"{codec}-{number}-{'x' * 200}" for number in range(RECORDS_PER_CODEC)]
        run([*clients.Kcat(stage).writer(TOPIC, codec), "-p0"], input="\n".join(batch) + "\n")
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


def check_alter(stage):
    topics_tool(stage, "--alter", "--topic", TOPIC, "--partitions", "5")
    await_equal("partitions", lambda: set(map(len, wire.views(stage, TOPIC))), {5})
    wire.await_whole_isrs(stage, TOPIC)
    run([*clients.Kcat(stage).writer(TOPIC, "none"), "-p4"], input="new\n")
    expect_in(topics_tool(stage, "--describe", "--topic", TOPIC), "PartitionCount: 5")


def offsets_at(stage, time):
    """By partition, of those that have one."""
    text = stage.run_tool("get-offsets", "--topic", TOPIC, "--time", time)
    return {int(index): int(at) for index, at in re.findall(rf"^{TOPIC}:(\d+):(\d+)$", text, re.M)}


def check_get_offsets(stage):
    for time, expected in (
        ("earliest", dict.fromkeys(range(5), 0)),
        ("latest", {0: RECORDS_PER_CODEC * len(segments.CODECS), 1: 0, 2: 0, 3: 0, 4: 1}),
        ("1", {0: 0, 4: 0}),
    ):
        found = offsets_at(stage, time)
        expect(found == expected, f"the offsets at {time} are {found}, not {expected}")


def check_delete_records(stage):
    reader = [*clients.Kcat(stage).reader(TOPIC, None), "-p0"]
    values = run(reader).splitlines()
    cuts = [{"topic": TOPIC, "partition": p, "offset": at} for p, at in ((0, 30), (4, wire.LATEST))]
    path = stage.folder / "cuts.json"
    path.write_text(json.dumps({"version": 1, "partitions": cuts}))
    text = stage.run_tool("delete-records", "--offset-json-file", path)
    expect_in(text, f"{TOPIC}-0 low_watermark: 30", f"{TOPIC}-4 low_watermark: 1")
    starts = offsets_at(stage, "earliest")
    expect(starts == {0: 30, 1: 0, 2: 0, 3: 0, 4: 1}, f"the partitions start at {starts}")
    expect(run(reader).splitlines() == values[30:], "a reader does not start at the cut")


def check_quorum(stage):
    def roles():
        """Each voter's in the table, and whether the status calls it the leader."""
        status = stage.run_tool("metadata-quorum", "describe", "--status")
        table = stage.run_tool("metadata-quorum", "describe", "--replication")
        facts = dict(re.findall(r"^(\w+): +(.*)$", status, re.M))
        listed = dict(re.findall(r"^(\d+)\s.*\s(\w+)\s*$", table, re.M))
        voters = [str(voter["id"]) for voter in json.loads(facts["CurrentVoters"])]
        return sorted((listed.get(voter, ""), voter == facts["LeaderId"]) for voter in voters)

    await_equal("the voters", roles, [("Follower", False), ("Follower", False), ("Leader", True)])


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
    with step("kafka-topics.sh adds partitions"):
        check_alter(stage)
    with step("kafka-get-offsets.sh finds starts, ends and times"):
        check_get_offsets(stage)
    with step("kafka-delete-records.sh moves a partition's start"):
        check_delete_records(stage)
    with step("kafka-metadata-quorum.sh describes the controllers"):
        check_quorum(stage)
    with step("kafka-topics.sh deletes"):
        check_delete(stage)
