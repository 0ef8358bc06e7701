"""MirrorMaker 2 copies a topic from one cluster to another, exactly once."""

from tests.interop import clients, wire
from tests.interop.connecting.daemon import QUICK, Daemon
from tests.interop.guarding.programs import ballast, expect_in
from tests.interop.stage import await_equal, expect, step
from tests.interop.transactions import Transactor

TOPIC = "orders"
COPY = f"source.{TOPIC}"
GROUP = "billing"
PARTITION_COUNT = 3
LINES_PER_FEED = 50
RETENTION = "retention.ms", "86400000"


def mirror_settings(source, target):
    return {
        **{f"target.{name}": value for name, value in QUICK.items()},
        "clusters": "source,target",
        "source.bootstrap.servers": source.bootstrap,
        "target.bootstrap.servers": target.bootstrap,
        "source->target.enabled": "true",
        "source->target.topics": TOPIC,
        "source->target.transaction.boundary": "interval",
        "target.exactly.once.source.support": "enabled",
        "source.consumer.isolation.level": "read_committed",
        "dedicated.mode.enable.internal.rest": "true",
        "replication.factor": 3,
        "offset.lag.max": 0,
        "sync.group.offsets.enabled": "true",
        **dict.fromkeys(
            (
                "refresh.groups.interval.seconds",
                "emit.checkpoints.interval.seconds",
                "sync.group.offsets.interval.seconds",
            ),
            1,
        ),
    }


class Mirror:
    def __init__(self, source, target, daemon, producer):
        self.source = source
        self.target = target
        self.daemon = daemon
        self.producer = producer
        self.count = 0

    def launch(self):
        self.daemon.launch("--clusters", "target")

    def feed(self):
        """A transaction that aborts, and one that commits."""
        self.daemon.check_alive()
        lines = [f"line-{self.count + number}" for number in range(LINES_PER_FEED)]
        self.count += len(lines)
        self.producer.do("begin", "aborted", "flush", "abort", "begin", *lines, "commit")

    def _copied(self, isolation="read_committed"):
        self.daemon.check_alive()
        is_there = COPY in wire.topic_names(self.target)
        return clients.Kcat(self.target).records(COPY, isolation) if is_there else []

    def await_copy(self):
        self.feed()
        await_equal(f"records of {self.daemon.name}", lambda: len(self._copied()), self.count)
        original, copy = (
            sorted(records, key=lambda record: record.partition)
            for records in (clients.Kcat(self.source).records(TOPIC), self._copied())
        )
        expect(copy == original, f"{COPY} differs from {TOPIC}")

    def count_aborted(self):
        return len(self._copied("read_uncommitted")) - self.count


def check_start(mirror):
    mirror.launch()
    mirror.await_copy()
    expect_in(ballast(mirror.target, "topic", "describe", COPY), "=".join(RETENTION))
    await_equal(
        "heartbeats", lambda: any(wire.end_offsets(mirror.target, "heartbeats") or []), True
    )


def check_broker_kills(mirror):
    for stage in (mirror.source, mirror.target):
        coordinator = wire.await_open_transaction(mirror.target, COPY, mirror.feed)
        victim = stage.cluster.node(coordinator.name)
        stage.control("kill", victim.name)
        mirror.await_copy()
        stage.control("start", victim.name)
        wire.await_whole_isrs(stage, TOPIC if stage is mirror.source else COPY)


def check_own_kill(mirror):
    """The kill can come just after a commit, and then proves nothing."""
    for _ in range(5):
        wire.await_open_transaction(mirror.target, COPY, mirror.feed)
        mirror.daemon.kill()
        mirror.launch()
        mirror.await_copy()
        if mirror.count_aborted():
            return
    expect(False, "no kill left aborted records behind")


def check_offsets(mirror):
    """The copy has other markers and aborted records than the original, and so other offsets."""
    wire.commit_offsets(mirror.source, GROUP, TOPIC, wire.end_offsets(mirror.source, TOPIC))
    # Only the last marker lies beyond the last record.
    lags = [1] * PARTITION_COUNT
    await_equal(f"lags of {GROUP}", lambda: wire.lags(mirror.target, GROUP, COPY), lags)


def check_mirror(source, target):
    wire.create_topic(source, TOPIC, PARTITION_COUNT, dict([RETENTION]))
    wire.commit_offsets(source, GROUP, TOPIC, [0] * PARTITION_COUNT)
    with (
        Daemon(target, "connect-mirror-maker", 0, mirror_settings(source, target)) as daemon,
        Transactor(clients.Java(source), TOPIC) as producer,
    ):
        mirror = Mirror(source, target, daemon, producer)
        with step("MirrorMaker 2 copies a topic's settings and its committed records"):
            check_start(mirror)
        with step("it translates a group's offsets"):
            check_offsets(mirror)
        with step("the copy is exact when a broker of either cluster is killed"):
            check_broker_kills(mirror)
        with step("and when MirrorMaker 2 is killed in a transaction"):
            check_own_kill(mirror)
