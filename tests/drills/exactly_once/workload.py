"""An application at work: its instances, a producer that feeds it, and a reader of its output."""

import contextlib
import itertools
import threading
import time
from concurrent.futures import ThreadPoolExecutor

from local_cluster.node import wait_until
from tests.drills.exactly_once.applications import INPUT, OUTPUT
from tests.interop import clients, wire
from tests.interop.player import Player
from tests.interop.stage import PATIENCE_SECONDS, expect

PARTITION_COUNT = 3
INSTANCE_COUNT = 2
FEEDS_PER_SECOND = 20
EAGER = "reconnect.backoff.max.ms=500"


class Workload(contextlib.ExitStack):
    """For a `with` statement, which ends every process."""

    def __init__(self, stage, application, random):
        super().__init__()
        self.stage = stage
        self.application = application
        self.began = time.monotonic()
        self.lines = application.lines(random)
        self.fed = []
        self.is_fed_up = threading.Event()
        self.feeder = self._player("feeder")
        self.reader = self._player("reader")
        self.instances = [self._player(f"instance-{number}") for number in range(INSTANCE_COUNT)]
        self.feeding = None

    def _player(self, name):
        return self.enter_context(Player(self.stage, name))

    def say(self, text):
        print(f"{time.monotonic() - self.began:6.1f} s  {text}", flush=True)

    def start(self):
        for topic in (INPUT, OUTPUT):
            wire.create_topic(self.stage, topic, PARTITION_COUNT)
        sender = clients.Librdkafka(self.stage).sender(INPUT, "enable.idempotence=true", EAGER)
        self.feeder.start(sender)
        self._feed(self.application.lines_at_start)
        self.feeding = self.enter_context(ThreadPoolExecutor(1)).submit(self._trickle)
        self.callback(self.is_fed_up.set)

        settings = ("isolation.level=read_committed", "fetch.wait.max.ms=100", EAGER)
        self.reader.start(clients.Kcat(self.stage).follower(OUTPUT, *settings))
        for number in range(INSTANCE_COUNT):
            self.start_instance(number)

    def start_instance(self, number):
        self.instances[number].start(self.application.command(number))

    def _feed(self, count):
        lines = list(itertools.islice(self.lines, count))
        self.fed += lines
        self.feeder.feed(lines)

    def _trickle(self):
        while not self.is_fed_up.wait(1 / FEEDS_PER_SECOND):
            self._feed(self.application.lines_per_second // FEEDS_PER_SECOND)

    def end_input(self):
        self.is_fed_up.set()
        self.feeding.result()
        self.feeder.end_input()
        if self.application.hurry():
            for instance in self.instances:
                instance.stop()
            self.start_instance(0)

    def _supervise(self):
        self.feeder.check_alive()
        self.reader.check_alive()
        for number, instance in enumerate(self.instances):
            if instance.has_exited():
                status = instance.process.returncode
                last_words = instance.complaints().strip().rpartition("\n")[2] if status else ""
                report = f"{instance.name} has exited with status {status} {last_words}".strip()
                expect(self.application.may_exit(status, last_words), report)
                self.say(report)
                self.start_instance(number)

    def wait_until(self, condition, pause_seconds):
        """Returns whether it came true. Meanwhile it restarts instances that exit excusably."""

        def is_true():
            self._supervise()
            return condition()

        return wait_until(is_true, PATIENCE_SECONDS, pause_seconds)

    def output_ends(self):
        ends = None

        def is_known():
            nonlocal ends
            ends = wire.end_offsets(self.stage, OUTPUT)
            return ends

        expect(self.wait_until(is_known, 0.05), f"a partition of {OUTPUT} has no leader")
        return ends

    def stable_beyond(self, offsets):
        """How far each partition's last stable offset is past these; None if that is unknown."""
        stable = wire.end_offsets(self.stage, OUTPUT, wire.READ_COMMITTED)
        return stable and [at - offset for at, offset in zip(stable, offsets, strict=True)]

    def await_work(self):
        """Until the transactions that are open now have ended, and later ones in each partition."""
        ends, size = self.output_ends(), self.reader.output.stat().st_size

        def has_worked():
            has_committed = self.reader.output.stat().st_size > size
            return has_committed and min(self.stable_beyond(ends) or [0]) > 1  # Past a marker.

        expect(self.wait_until(has_worked, 0.05), f"an instance stalled for {PATIENCE_SECONDS} s")

    def open_transactions(self):
        """The coordinator of each, by the number of its instance."""
        coordinators = wire.open_transactions(self.stage)
        ids = map(self.application.transactional_id, range(INSTANCE_COUNT))
        return {n: coordinators[each] for n, each in enumerate(ids) if each in coordinators}
