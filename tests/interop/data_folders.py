"""A broker gains a data folder, and Kafka's tools move replicas to it."""

import json
import re
from functools import partial

from kafka.protocol import admin
from kafka.protocol.api import Request, Response
from kafka.protocol.types import Array, Int16, Int32, Schema, String

from tests.interop import clients, wire
from tests.interop.configs import configs_tool
from tests.interop.guarding.programs import await_serving, ballast
from tests.interop.stage import await_equal, expect, run, step

TOPIC = "refiled"
RATE = "replica.alter.log.dirs.io.max.bytes.per.second"
LINES = "".join(f"{number:01000}\n" for number in range(1000))


class FolderChosen(Response):
    API_KEY, API_VERSION = 34, 1
    SCHEMA = Schema(
        ("throttle_time_ms", Int32),
        ("topics", Array(("name", String()), ("results", Array(("n", Int32), ("error", Int16))))),
    )


class ChooseFolder(Request):
    """AlterReplicaLogDirs, which kafka-python lacks."""

    API_KEY, API_VERSION, RESPONSE_TYPE = 34, 1, FolderChosen
    SCHEMA = Schema(
        (
            "dirs",
            Array(("path", String()), ("topics", Array(("name", String()), ("n", Array(Int32))))),
        ),
    )


def add_folder(stage, broker, folder):
    stage.control("stop", broker.name)
    text = broker.settings_file.read_text()
    both = f"log.dirs={broker.data},{folder}"
    broker.settings_file.write_text(re.sub(r"(?m)^log\.dirs=.*$", lambda _: both, text))
    cluster_file = stage.cluster.folder / "cluster-file"
    output = ballast(stage, "format", "--cluster-file", cluster_file, broker.settings_file)
    expect(f"Formatted {folder}" in output and "already" in output, f"unexpected:\n{output}")
    stage.control("start", broker.name)
    await_serving(stage)


def logs_on_first_broker(stage):
    text = stage.run_tool("log-dirs", "--describe", "--topic-list", TOPIC, "--broker-list", "1")
    return {
        (folder["logDir"], log["partition"], log["isFuture"])
        for folder in json.loads(text[text.index("{") :])["brokers"][0]["logDirs"]
        for log in folder["partitions"]
    }


def check_move(stage, broker, second):
    """Partition 0 changes its folder, and partition 1 comes from another broker."""
    assignment = [(0, [1]), (1, [2])]
    request = admin.CreateTopicsRequest[0]([(TOPIC, -1, -1, assignment, [])], wire.TIMEOUT_MS)
    wire.ask(broker, request)
    await_equal("ISR sizes", lambda: wire.isr_sizes(stage, TOPIC), {1})
    run([*clients.Kcat(stage).writer(TOPIC, "none"), "-p0"], input=LINES)
    ((source, _, _),) = logs_on_first_broker(stage)
    target = str(second if source == str(broker.data) else broker.data)

    plan = stage.folder / "folder-move.json"
    moves = [
        {"topic": TOPIC, "partition": index, "replicas": [1], "log_dirs": [target]}
        for index in (0, 1)
    ]
    plan.write_text(json.dumps({"version": 1, "partitions": moves}))
    reassign = partial(stage.run_tool, "reassign-partitions", "--reassignment-json-file", plan)
    configs_tool(stage, "--alter", "--broker", "1", "--add-config", f"{RATE}=1")
    await_equal("shown", lambda: RATE in configs_tool(stage, "--describe", "--broker", "1"), True)
    # The tool names the folder only after it has started the move, and the new log can come first.
    wire.ask(broker, ChooseFolder([(target, [(TOPIC, [1])])]))
    reassign("--execute", "--replica-alter-log-dirs-throttle", "2")
    first, other = f"{TOPIC}-0", f"{TOPIC}-1"
    moving = {(source, first, False), (target, first, True), (target, other, False)}
    await_equal("logs", lambda: logs_on_first_broker(stage), moving)

    configs_tool(stage, "--alter", "--broker", "1", "--delete-config", RATE)
    moved = {(target, first, False), (target, other, False)}
    await_equal("logs", lambda: logs_on_first_broker(stage), moved)
    text = reassign("--verify")
    expect(text.count("completed successfully") == len(moves), f"unexpected:\n{text}")
    read = run(["kcat", "-b", stage.bootstrap, "-C", "-e", "-q", "-t", TOPIC, "-p0"])
    expect(read == LINES, "the records have changed")


def check_data_folders(stage):
    broker = stage.cluster.node("broker-1")
    second = stage.folder / "second-disk"
    with step("a broker is given a second data folder"):
        add_folder(stage, broker, second)
    with step("kafka-reassign-partitions.sh moves replicas to a folder, at a throttled rate"):
        check_move(stage, broker, second)
    wire.delete_topic(stage, TOPIC)
