"""Kafka's tools for settings, throttles and the sizes of logs."""

import json
from functools import partial

from kafka.protocol import admin

from tests.interop import clients, wire
from tests.interop.stage import await_equal, expect, run, step

TOPIC = "reconfigured"
RATE = "leader.replication.throttled.rate"
THROTTLED_LISTS = "leader.replication.throttled.replicas,follower.replication.throttled.replicas"


def configs_tool(stage, *arguments):
    return stage.run_tool("configs", *arguments)


def log_sizes(stage):
    """Of the topic's one partition, by broker."""
    text = stage.run_tool("log-dirs", "--describe", "--topic-list", TOPIC)
    return {
        broker["broker"]: partition["size"]
        for broker in json.loads(text[text.index("{") :])["brokers"]
        for partition in broker["logDirs"][0]["partitions"]
    }


def check_topic_settings(stage):
    request = admin.CreateTopicsRequest[0]([(TOPIC, -1, -1, [(0, [1])], [])], wire.TIMEOUT_MS)
    wire.ask(stage.brokers[0], request)
    await_equal("ISR sizes", lambda: wire.isr_sizes(stage, TOPIC), {1})
    configs_tool(stage, "--alter", "--topic", TOPIC, "--add-config", "retention.ms=7200000")
    describe = partial(configs_tool, stage, "--describe", "--topic", TOPIC)
    await_equal("shown", lambda: "DYNAMIC_TOPIC_CONFIG:retention.ms=7200000" in describe(), True)


def check_throttled_move(stage):
    lines = f"{'x' * 1000}\n" * 1000
    run([*clients.Kcat(stage).writer(TOPIC, "none"), "-Xbatch.num.messages=10"], input=lines)
    plan = stage.folder / "throttled-move.json"
    move = {"topic": TOPIC, "partition": 0, "replicas": [1, 2, 3]}
    plan.write_text(json.dumps({"version": 1, "partitions": [move]}))
    reassign = partial(stage.run_tool, "reassign-partitions", "--reassignment-json-file", plan)
    describe_broker = partial(configs_tool, stage, "--describe", "--broker", "1")

    reassign("--execute", "--throttle", "1")
    await_equal("throttled", lambda: RATE in describe_broker(), True)
    await_equal("brokers with a replica", lambda: set(log_sizes(stage)), {1, 2, 3})
    sizes = log_sizes(stage)
    expect(sizes[1] > len(lines) > 10 * sizes[2], f"the throttle let through {sizes}")

    configs_tool(stage, "--alter", "--topic", TOPIC, "--delete-config", THROTTLED_LISTS)
    await_equal("ISR sizes", lambda: wire.isr_sizes(stage, TOPIC), {3})
    text = reassign("--verify")
    expect("is completed" in text and "Clearing broker-level" in text, f"unexpected:\n{text}")
    await_equal("throttled", lambda: RATE in describe_broker(), False)


def check_configs(stage):
    with step("kafka-configs.sh alters and describes a topic"):
        check_topic_settings(stage)
    with step("kafka-reassign-partitions.sh throttles a move, as kafka-log-dirs.sh shows"):
        check_throttled_move(stage)
    wire.delete_topic(stage, TOPIC)
