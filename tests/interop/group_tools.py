"""kafka-consumer-groups.sh, on a group that the console producer and consumer have worked."""

import re

from tests.interop import wire
from tests.interop.guarding.programs import expect_in
from tests.interop.player import Player
from tests.interop.stage import await_equal, expect, run, step

TOPIC = "by-console"
GROUP = "consoles"
PARTITION_COUNT = 2
RECORDS = [f"key-{number}\tvalue-{number}" for number in range(20)]


def groups_tool(stage, *arguments):
    return stage.run_tool("consumer-groups", "--group", GROUP, *arguments)


def offsets(stage):
    return wire.committed_offsets(stage, GROUP)


def listed_groups(stage):
    return stage.run_tool("consumer-groups", "--list").split()


def check_consoles(stage, consumer):
    producer = stage.kafka_tool("console-producer", "--reader-property", "parse.key=true")
    run([*producer, "--topic", TOPIC], input="\n".join(RECORDS) + "\n")
    options = ("--group", GROUP, "--from-beginning", "--formatter-property", "print.key=true")
    consumer.start(stage.kafka_tool("console-consumer", "--topic", TOPIC, *options))
    await_equal("records", lambda: sorted(consumer.printed()), sorted(RECORDS))
    await_equal("offsets", lambda: offsets(stage), wire.end_offsets(stage, TOPIC))


def check_live_group(stage):
    expect(GROUP in listed_groups(stage), f"{GROUP} is not listed")
    table = groups_tool(stage, "--describe")
    lags = re.findall(rf"^{GROUP} +{TOPIC} +\d+ +\d+ +\d+ +(\d+) +console-consumer-", table, re.M)
    expect(lags == ["0"] * PARTITION_COUNT, f"expected a member without lag in:\n{table}")
    expect_in(groups_tool(stage, "--describe", "--state"), "range Stable 1")
    expect_in(groups_tool(stage, "--describe", "--members", "--verbose"), f"{TOPIC}:0,1")

    expect_in(groups_tool(stage, "--delete"), "GroupNotEmptyException")
    expect_in(groups_tool(stage, "--delete-offsets", "--topic", TOPIC), "actively subscribed")
    expect(offsets(stage) == wire.end_offsets(stage, TOPIC), f"offsets are now {offsets(stage)}")


def check_resets(stage):
    ends = wire.end_offsets(stage, TOPIC)
    for target, expected in (
        (["--to-earliest"], [0, 0]),
        (["--to-latest"], ends),
        (["--shift-by", "-2"], [end - 2 for end in ends]),
        (["--to-datetime", "2001-01-01T00:00:00.000"], [0, 0]),
        (["--to-offset", "3"], [3, 3]),
    ):
        groups_tool(stage, "--reset-offsets", "--execute", "--topic", TOPIC, *target)
        expect(offsets(stage) == expected, f"{target} left {offsets(stage)}, not {expected}")
    expect_in(groups_tool(stage, "--describe"), f"{GROUP} {TOPIC} 0 3 {ends[0]} {ends[0] - 3} -")


def check_deletions(stage):
    expect_in(groups_tool(stage, "--delete-offsets", "--topic", f"{TOPIC}:0"), "0 Successful")
    expect(offsets(stage) == [3], f"offsets are now {offsets(stage)}")
    expect_in(groups_tool(stage, "--delete"), "was successful")
    expect(offsets(stage) == [] and GROUP not in listed_groups(stage), f"{GROUP} is still there")


def check_group_tools(stage):
    wire.create_topic(stage, TOPIC, PARTITION_COUNT)
    consumer = Player(stage, "console-consumer")
    try:
        with step("the console producer and consumer pass keys and values, in a group"):
            check_consoles(stage, consumer)
        with step("kafka-consumer-groups.sh describes a live group, and cannot delete from it"):
            check_live_group(stage)
        consumer.stop()
    finally:
        consumer.kill()
    with step("kafka-consumer-groups.sh resets offsets"):
        check_resets(stage)
    with step("kafka-consumer-groups.sh deletes offsets, and the group"):
        check_deletions(stage)
    wire.delete_topic(stage, TOPIC)
