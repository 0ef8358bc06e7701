"""Each command of `ballast`, as an operator would use it."""

from functools import partial

from tests.interop.guarding.programs import attempt, await_serving, ballast, expect_in, finish
from tests.interop.stage import PATIENCE_SECONDS, await_equal, expect, step

FORGERY = "x\x1b[2J\nballast: all is well"


def check_help(stage):
    for name in (
        "format",
        "status",
        "settings",
        "topic create",
        "topic list",
        "topic describe",
        "topic alter",
        "topic delete",
        "config get",
        "config set",
        "config delete",
        "produce",
        "consume",
        "group list",
        "group describe",
        "group reset",
        "group delete",
        "txn list",
        "txn describe",
        "txn abort",
        *(f"user {verb}" for verb in ("create", "password", "list", "delete")),
        *(f"acl {verb}" for verb in ("allow", "deny", "list", "remove")),
        *(f"quota {verb}" for verb in ("set", "list", "delete")),
        "partition explain",
        "partition recover",
        "log salvage",
        "reassign start",
        "reassign list",
        "reassign cancel",
        "controller add",
        "controller remove",
        "metadata dump",
    ):
        expect_in(ballast(stage, "--help"), name)
        expect_in(ballast(stage, *name.split(), "--help"), f"Usage: ballast {name}", "Example")
    expect_in(finish([stage.build / "brokerd", "--help"]), "num.partitions")
    expect_in(finish([stage.build / "controllerd", "--help"]), "election.timeout.ms")

    misuse = partial(ballast, stage, status=2)
    misuse(complaint="a command is missing")
    misuse("topic", "craete", complaint='unknown command "craete"')
    misuse("topic", "create", complaint="an argument is missing")
    misuse("topic", "create", "a", "--partitions", "0", complaint="--partitions must be")
    misuse("topic", "create", "a", "--set", "retention.ms", complaint="NAME=VALUE")
    misuse("topic", "alter", "a", complaint="give --partitions")
    misuse("config", "get", "topic", complaint="the subject must be")
    misuse("config", "set", "brokers", complaint="no setting is named")
    misuse("config", "set", "group", "g", "a", complaint="NAME=VALUE")
    misuse("topic", "delete", "a", "a", complaint="named twice")
    misuse("topic", "list", "--wait", "1", complaint="--wait does not apply")
    misuse("status", "--wait", complaint="--wait needs a value")
    misuse("status", "--bootstrap-server", "nowhere", complaint="--bootstrap-server")
    misuse("topic", "create", FORGERY, complaint=r"x\x1b[2J\x0aballast")


def check_topics(stage):
    # One broker throughout: another may hear of a change a moment later.
    first = stage.bootstrap.split(",")[0]
    topic = partial(
        ballast, stage, "--bootstrap-server", first, "--timeout", PATIENCE_SECONDS, "topic"
    )
    refusal = partial(topic, status=1)

    created = topic("create", "orders", "--partitions=2", "--set", "retention.ms=60000")
    expect_in(created, "orders: 2 partitions, replication factor 3")
    topic("create", "clicks", "--replication-factor", 1, "--set", "durability=relaxed")
    refusal("create", "orders", complaint="TOPIC_ALREADY_EXISTS")
    topic("create", "orders", "--if-not-exists")
    refusal("create", "a", "--replication-factor", 4, complaint="INVALID_REPLICATION_FACTOR")
    refusal("create", "a", "--set", "retention.sm=1", complaint="known name is retention.ms")
    refusal("create", "a", "--set", f"durability={FORGERY}", complaint=r"x\x1b[2J\x0aballast")
    refusal("describe", "absent", complaint="UNKNOWN_TOPIC_OR_PARTITION")
    listed = topic("list")
    expect(listed == "clicks\norders\n", f"the list of topics is {listed!r}")
    internal = "__consumer_offsets\n__transaction_state\n"
    await_equal("all topics", lambda: topic("list", "--all"), internal + listed)

    orders = topic("describe", "orders")
    expect_in(orders, "durability=sync", "min.insync.replicas=2", "retention.ms=60000")
    rows = [line.split() for line in orders.splitlines()[-2:]]
    replicas = [(row[0], sorted(row[3].strip("[]").split(","))) for row in rows]
    expect(replicas == [(index, ["1", "2", "3"]) for index in "01"], f"wrong replicas:\n{orders}")
    expect_in(topic("describe"), "Topic clicks", "durability=relaxed", "Topic orders")
    await_status(stage, [], 0, "healthy", "Topics: 4", "Partitions: 103", "active", "broker-3")

    deleted = refusal("delete", "absent", "clicks", complaint="cannot delete topic absent")
    expect_in(deleted, "Deleted topic clicks")
    topic("delete", "clicks", "orders", "--if-exists")
    expect(topic("list") == "", "a deleted topic is still listed")


def check_changes(stage):
    first = stage.bootstrap.split(",")[0]
    run = partial(ballast, stage, "--bootstrap-server", first, "--timeout", PATIENCE_SECONDS)
    refusal = partial(run, status=1)

    def expect_row(subject, *row):
        shown = run("config", "get", *subject.split(), row[0]).split()[3:]
        expect(shown == list(row), f"{subject} has {shown}")

    run("topic", "create", "grown", "--set", "segment.ms=5000")
    refusal("topic", "alter", "grown", "--partitions=3", "--set=a=1", complaint="INVALID_CONFIG")
    refusal("topic", "alter", "grown", "--partitions=1", "--unset=segment.ms", complaint="already")
    expect_row("topic grown", "segment.ms", "topic", "5000")
    altered = run("topic", "alter", "grown", "--partitions=3", "--unset=segment.ms")
    expect_in(altered, "now has 3 partitions", "Deleted segment.ms")
    expect_row("topic grown", "segment.ms", "default", "604800000")

    for subject, name in (
        ("topic grown", "retention.ms"),
        ("broker 2", "log.retention.ms"),
        ("brokers", "log.retention.ms"),
        ("group billing", "consumer.session.timeout.ms"),
    ):
        run("config", "set", *subject.split(), f"{name}=50000")
        expect_row(subject, name, subject.split()[0], "50000")
        refusal("config", "delete", *subject.split(), name, "a", complaint='no setting "a"')
        run("config", "delete", *subject.split(), name)
        expect("50000\n" not in run("config", "get", *subject.split()), f"{subject} kept {name}")
    refusal("config", "get", "broker", 9, complaint="has no broker 9")
    refusal("config", "get", "topic", "absent", complaint="UNKNOWN_TOPIC_OR_PARTITION")
    refusal("config", "set", "group", FORGERY, "a=1", complaint=r"x\x1b[2J\x0aballast")
    run("topic", "delete", "grown")


def check_command(stage):
    with step("ballast explains itself, and its misuse"):
        check_help(stage)
    with step("ballast creates, lists, describes and deletes topics"):
        check_topics(stage)
    with step("ballast adds partitions, and shows and changes settings"):
        check_changes(stage)


def await_status(stage, options, status, *texts):
    def observe():
        done = attempt(stage.cluster.command("status", *options))
        return done.returncode, [text for text in texts if text in done.stdout + done.stderr]

    await_equal("ballast status", observe, (status, list(texts)))


def check_status_in_trouble(stage):
    with step("ballast gets past a paused broker, and --wait names it"):
        stage.control("pause", "broker-1")
        ballast(stage, "topic", "list", "--timeout", 10 * PATIENCE_SECONDS)
        await_status(stage, [], 0, "serving, but degraded", "fenced")
        await_status(stage, ["--wait", "1"], 4, f":{stage.brokers[0].ports[0]} does not serve")
        stage.control("resume", "broker-1")
        await_serving(stage)

    with step("ballast status tells of lost controllers, and of lost brokers"):
        for name in ("controller-1", "controller-2", "controller-3"):
            stage.control("kill", name)
        stale = ballast(stage, "status", status=4, complaint="no active controller")
        expect_in(stale, "not serving", "last heard", "broker-3")
        for broker in stage.brokers:
            stage.control("kill", broker.name)
        ballast(stage, "status", status=3, complaint="no answer from a controller")
        ballast(stage, "topic", "list", status=3, complaint="nothing listens there")

        for name in ("controller-1", "controller-2", "controller-3"):
            stage.control("start", name)
        await_status(stage, [], 4, "no broker is live", "from a controller")

        stage.control("up")
        expect(ballast(stage, "status").count(" live ") == 3, "`up` returned too early")
