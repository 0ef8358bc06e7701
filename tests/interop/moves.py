"""Reassignment and leader election, by Kafka's tools and by `ballast reassign`."""

import json
from functools import partial

from tests.interop import clients, wire
from tests.interop.guarding.programs import await_serving, ballast, expect_in
from tests.interop.stage import PATIENCE_SECONDS, await_equal, run, step

TOPIC = "moved"
PARTITION = f"{TOPIC}-0"
RECORDS = [f"record-{number}" for number in range(100)]


def await_placement(stage, field, expected):
    """Until every broker shows it, since a tool can ask any."""

    def shown():
        return [getattr(view[0], field) for view in wire.views(stage, TOPIC) if view]

    await_equal(field, shown, [expected] * len(wire.running(stage)))


def await_replicas(stage, replicas):
    await_placement(stage, "replicas", replicas)


def write_plan(stage, replicas):
    entry = {"topic": TOPIC, "partition": 0, "replicas": replicas}
    path = stage.folder / "plan.json"
    path.write_text(json.dumps({"version": 1, "partitions": [entry]}))
    return path


def reassign_tool(stage, *arguments):
    return stage.run_tool("reassign-partitions", *arguments)


def command(stage, *arguments, **expected):
    return ballast(stage, "--timeout", PATIENCE_SECONDS, "reassign", *arguments, **expected)


def check_unfinished_moves(stage):
    """Broker 3 is down, so a move to it lasts. Kafka's tool would not start one."""
    plan = ("--reassignment-json-file", write_plan(stage, [2, 3]))
    command(stage, "start", "--plan", plan[1])
    listed = reassign_tool(stage, "--list")
    expect_in(listed, f"{PARTITION}: replicas: 2,3,1. adding: 3. removing: 1.")
    expect_in(command(stage, "list"), f"{PARTITION} [2,3] [3] [1] [1,2] 3 (fenced)")
    cancelled = reassign_tool(stage, "--cancel", "--preserve-throttles", *plan)
    expect_in(cancelled, "Successfully cancelled")
    await_replicas(stage, [1, 2])

    expect_in(command(stage, "start", f"{PARTITION}=3"), f"Moving {PARTITION} to [3]")
    expect_in(command(stage, "cancel", "--all"), f"Cancelled the move of {PARTITION}")
    expect_in(command(stage, "cancel", PARTITION), "is not being moved")
    expect_in(command(stage, "list"), "No partition is being moved")


def check_finished_move(stage):
    plan = ("--reassignment-json-file", write_plan(stage, [3, 2, 1]))
    reassign_tool(stage, "--execute", *plan)
    await_equal("moves", lambda: command(stage, "list"), "No partition is being moved\n")
    await_replicas(stage, [3, 2, 1])
    verified = reassign_tool(stage, "--verify", "--preserve-throttles", *plan)
    expect_in(verified, f"partition {PARTITION} is completed")

    election = ("--election-type", "preferred", "--topic", TOPIC, "--partition", "0")
    expect_in(stage.run_tool("leader-election", *election), "Successfully completed")
    await_placement(stage, "leader", 3)


def check_generated_plan(stage):
    topics = stage.folder / "topics.json"
    topics.write_text(json.dumps({"version": 1, "topics": [{"topic": TOPIC}]}))
    command(stage, "start", f"{PARTITION}=3")
    await_replicas(stage, [3])
    printed = stage.folder / "generated.txt"
    generate = ("--generate", "--topics-to-move-json-file", topics, "--broker-list", "1")
    printed.write_text(reassign_tool(stage, *generate))
    command(stage, "start", "--plan", printed)
    await_replicas(stage, [1])
    await_placement(stage, "leader", 1)

    start = partial(command, stage, "start")
    start("--plan", topics, status=1, complaint="is not a plan")
    start(f"{PARTITION}=9", status=1, complaint="broker 9 is not registered")
    start(TOPIC, status=2, complaint="is not of the form")


def check_moves(stage):
    wire.create_topic(stage, TOPIC, 1)
    run(clients.Kcat(stage).writer(TOPIC, "none"), input="\n".join(RECORDS) + "\n")
    command(stage, "start", f"{PARTITION}=1,2")
    await_replicas(stage, [1, 2])
    with step("kafka-reassign-partitions.sh and ballast reassign start, list and cancel moves"):
        stage.control("stop", "broker-3")
        check_unfinished_moves(stage)
        stage.control("start", "broker-3")
        await_serving(stage)
    with step("a move finishes, and kafka-leader-election.sh elects its preferred leader"):
        check_finished_move(stage)
    with step("ballast reassign takes a plan as Kafka's tool prints it"):
        check_generated_plan(stage)
    wire.delete_topic(stage, TOPIC)
