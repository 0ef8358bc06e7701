"""`ballast partition explain`, `partition recover` and `log salvage`, on partitions that wait."""

import os
import shutil
from functools import partial

from tests.interop import clients, segments, wire
from tests.interop.guarding.programs import answer_after, attempt, await_serving, ballast, expect_in
from tests.interop.stage import await_equal, expect, run, step

TOPIC = "ledger"


def await_explanation(stage, *texts):
    def observe():
        done = attempt(stage.cluster.command("partition", "explain", TOPIC, "0"))
        output = " ".join((done.stdout + done.stderr).split())
        return all(text in output for text in texts) or output

    await_equal("the explanation", observe, True)


def produce(stage, lines, *options):
    run([*clients.Kcat(stage).writer(TOPIC, "zstd"), *options], input="\n".join(lines) + "\n")


def consume(stage):
    return run(clients.Kcat(stage).reader(TOPIC, 0)).split()


def crash(stage, number, then):
    stage.control("kill", f"broker-{number}")
    await_explanation(stage, then)


def recover_after(stage, interlude, answer):
    command = stage.cluster.command("partition", "recover", TOPIC, "0")
    return answer_after(command, interlude, answer)


def check_misuse(stage):
    misuse = partial(ballast, stage, "partition", status=2)
    misuse("explain", TOPIC, complaint="number is missing")
    misuse("explain", TOPIC, "x", complaint="not a partition's number")
    misuse("recover", TOPIC, 0, 1, complaint='unexpected argument "1"')
    misuse("recover", TOPIC, "--leader", 1, complaint="--leader needs")
    refusal = partial(ballast, stage, status=1)
    refusal("partition", "explain", TOPIC, 1, complaint="UNKNOWN_TOPIC_OR_PARTITION")
    refusal("partition", "recover", "absent", complaint="UNKNOWN_TOPIC_OR_PARTITION")
    refusal("log", "salvage", stage.folder / "absent", complaint="No such file")
    refusal("log", "salvage", stage.brokers[0].data, "x-0", complaint='nothing named "x-0"')


def check_healthy(stage):
    ballast(stage, "topic", "create", TOPIC, "--set", "min.insync.replicas=1")
    wire.await_whole_isrs(stage, TOPIC)
    produce(stage, ["a", "b", "c"])
    await_explanation(stage, "since the topic was created", "3 3 3 0 0 in sync", "Nothing blocks")
    expect_in(ballast(stage, "partition", "recover", TOPIC, 0), "needs no recovery")
    expect_in(ballast(stage, "partition", "recover", TOPIC), "Every partition")


def check_empty_witness(stage):
    crash(stage, 3, "2 in sync, min")
    crash(stage, 2, "1 in sync, min")
    stage.control("kill", "broker-1")
    shutil.rmtree(stage.brokers[0].data)
    stage.brokers[0].data.mkdir()
    stage.control("start", "broker-1")
    await_explanation(
        stage, "may hold them", "Bring back broker 2", f"ballast partition recover {TOPIC} 0"
    )
    ballast(stage, "txn", "list", "--timeout", 0.5, status=3, complaint="__transaction_state-")

    status, complaint = recover_after(stage, lambda: None, "no\n")
    expect(status == 1 and "not confirmed" in complaint, f"{status}: {complaint}")

    def bring_back():
        stage.control("start", "broker-2")
        await_explanation(stage, "2 3 3")

    status, complaint = recover_after(stage, bring_back, "yes\n")
    expect(status == 1 and "changed since the preview" in complaint, f"{status}: {complaint}")
    status, complaint = recover_after(stage, lambda: None, "yes\n")
    expect(status == 0, complaint)
    stage.control("start", "broker-3")
    await_explanation(stage, "an operator chose the log of broker 2", "3 in sync, min")
    expect(consume(stage) == ["a", "b", "c"], "records were lost")


def check_loss(stage):
    crash(stage, 3, "2 in sync, min")
    crash(stage, 1, "1 in sync, min")
    produce(stage, ["k:tab\there", "plain"], "-K:", "-H", "origin=test")
    stage.control("kill", "broker-2")
    stage.control("start", "broker-3")
    await_explanation(stage, "waiting for brokers [2]")
    recover = partial(ballast, stage, "partition", "recover", TOPIC)
    recover(0, "--yes", "--leader", 2, status=1, complaint="not a replica that answers")
    expect_in(recover("--yes"), "broker 3, which ends at offset 3", "WILL BE LOST", "Recovered")
    stage.control("up")
    await_explanation(stage, "3 in sync, min")
    expect(consume(stage) == ["a", "b", "c"], "the wrong records are left")

    salvage = partial(ballast, stage, "log", "salvage", stage.brokers[1].data)
    listed = salvage()
    expect_in(listed, f"{TOPIC}-0 3-4 2")
    printed = salvage(f"{TOPIC}-0")
    rows = [line.split("\t") for line in printed.splitlines()]
    expected = [
        ["3", "k", r"tab\x09here", "origin", "test"],
        ["4", r"\N", "plain", "origin", "test"],
    ]
    expect([[row[0], *row[2:]] for row in rows] == expected, f"wrong records:\n{printed}")
    expect(salvage(listed.split()[-1]) == printed, "a file's name gives other records")
    expect_in(ballast(stage, "log", "salvage", stage.brokers[2].data), "Nothing is set aside")


def restore_old_backup(broker):
    """Leaves it the first batch, and no sign that it ever had more."""
    first = segments.stored_batches(broker, TOPIC)[0]
    os.truncate(segments.segment_files(broker, TOPIC)[0], first.size)
    for name in ("checkpoint", "journal.0", "journal.1", "clean-shutdown"):
        (broker.data / name).unlink(missing_ok=True)


def check_halted_follower(stage):
    produce(stage, ["d"])
    await_explanation(stage, "is led by broker 3", "2 4 4 4")
    for name in ("broker-2", "broker-1", "broker-3"):
        stage.control("stop", name)
    restore_old_backup(stage.brokers[0])
    restore_old_backup(stage.brokers[2])
    stage.control("start", "broker-3")
    await_explanation(stage, "waiting for brokers [1], to check that brokers [3]")
    stage.control("start", "broker-1")
    await_explanation(stage, "is led by broker 3", "longest log", "2 in sync, min")
    stage.control("stop", "broker-1")
    stage.control("start", "broker-2")
    await_explanation(stage, "halted", "Choose between their logs")
    command = stage.cluster.command("partition", "recover", TOPIC, "0", "--leader", "3")
    expect_in(attempt(command).stdout, "However long it is", "that of broker 2 in")
    recovered = ballast(stage, "partition", "recover", TOPIC, 0, "--yes")
    expect_in(recovered, "broker 2, which ends at offset 4")
    await_explanation(stage, "is led by broker 2", "2 in sync, min")


def check_silent_leader(stage):
    crash(stage, 3, "1 in sync, min")
    stage.control("pause", "broker-2")
    stage.control("start", "broker-3")
    await_explanation(stage, "is led by broker 2", "Bring back broker 2", "best log at hand")
    recovered = ballast(stage, "partition", "recover", TOPIC, 0, "--yes")
    expect_in(recovered, "deposes broker 2", f"Recovered {TOPIC}-0: broker 3")
    stage.control("resume", "broker-2")
    stage.control("up")
    await_explanation(stage, "3 in sync, min")
    expect(consume(stage) == ["a", "b", "c", "d"], "records were lost")


def check_recovery(stage):
    with step("ballast explains a healthy partition, and recovers nothing"):
        check_healthy(stage)
        check_misuse(stage)
    with step("a recovery asks, refuses a stale preview, and keeps the followers' records"):
        check_empty_witness(stage)
    with step("what a recovery discards can be salvaged"):
        check_loss(stage)
    with step("a recovery elects a halted follower, and replaces a silent leader"):
        check_halted_follower(stage)
        check_silent_leader(stage)
    ballast(stage, "topic", "delete", TOPIC)
    await_serving(stage)
