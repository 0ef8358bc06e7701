"""The applications under test, and the result that each must give.

Each runs as two instances in one group, reads INPUT and writes OUTPUT. A result is a set of named
sequences: the order within one is fixed, and the order between them is free.
"""

import itertools
import json
import re
import time
from collections import Counter, defaultdict

from tests.interop.stage import SMALL_JVM

INPUT = "input"
OUTPUT = "output"
GROUP = "application"


def sequences(pairs):
    result = defaultdict(list)
    for name, value in pairs:
        result[name].append(value)
    return dict(result)


class Application:
    lines_per_second = 500
    lines_at_start = 0

    # What an instance may say as it ends unasked. It is then started again.
    excuse = None

    def __init__(self, stage):
        self.stage = stage

    def command(self, number):
        raise NotImplementedError

    def transactional_id(self, number):
        return f"instance-{number}"

    def lines(self, _random):
        """The input, without end."""
        return (f"line-{number}" for number in itertools.count())

    def result(self, outputs):
        return sequences((f"partition {each.partition}", each.value) for each in outputs)

    def right_result(self, inputs):
        raise NotImplementedError

    def hurry(self):
        """The faults are over. Returns whether the instances must start again to catch up."""
        return False

    def may_exit(self, _status, last_words):
        return bool(self.excuse and re.search(self.excuse, last_words))

    def _java(self, main_class):
        return [
            *("java", *SMALL_JVM, f"-Djava.io.tmpdir={self.stage.folder}"),
            *("-cp", f"{self.stage.java}:{self.stage.kafka}/libs/*", main_class),
        ]


class Librdkafka(Application):
    """tests/interop/programs/rdkafka/loop.c, with the older protocol and static members."""

    name = "librdkafka"
    session_seconds = 3
    transaction_seconds = 8

    # Its transaction timed out. Or its session did, after which librdkafka 2.0.2 can send a static
    # member's heartbeat with no member id.
    excuse = "fenced by a newer instance|an old epoch|Static consumer fenced"

    def command(self, number):
        both = (f"bootstrap.servers={self.stage.bootstrap}", "reconnect.backoff.max.ms=500")
        return [
            *(self.stage.build / "tests/interop/rdkafka_loop", INPUT, OUTPUT, *both),
            *(f"group.id={GROUP}", f"group.instance.id={number}", "auto.offset.reset=earliest"),
            *(f"session.timeout.ms={self.session_seconds * 1000}", "heartbeat.interval.ms=300"),
            *("enable.auto.commit=false", "fetch.wait.max.ms=20", "--", *both),
            f"transactional.id={self.transactional_id(number)}",
            f"transaction.timeout.ms={self.transaction_seconds * 1000}",
        ]

    def right_result(self, inputs):
        return self.result(each._replace(value=each.value.upper()) for each in inputs)


class Copier(Application):
    """Kafka's TransactionalMessageCopier, which aborts a third of its transactions at random."""

    name = "copier"
    session_seconds = 10  # It has no option for this.
    transaction_seconds = 15
    excuse = "claimed by another process|ProducerFenced|InvalidProducerEpoch"

    # It ends where the input ended at its last rebalance, so it is given a long way to go.
    lines_at_start = 60_000
    transaction_size = 5

    def command(self, number):
        return [
            *self._java("org.apache.kafka.tools.TransactionalMessageCopier"),
            *("--broker-list", self.stage.bootstrap, "--consumer-group", GROUP),
            *("--input-topic", INPUT, "--input-partition", "0", "--output-topic", OUTPUT),
            *("--transactional-id", self.transactional_id(number)),
            *("--transaction-size", str(self.transaction_size)),
            *("--transaction-timeout", str(self.transaction_seconds * 1000)),
            *("--enable-random-aborts", "--group-mode", "--use-group-metadata"),
        ]

    def right_result(self, inputs):
        return self.result(inputs)

    def hurry(self):
        self.transaction_size = 2000
        return True

    def may_exit(self, status, last_words):
        return status == 0 or super().may_exit(status, last_words)


class Streams(Application):
    """tests/interop/programs/java/Orders.java, on RocksDB."""

    name = "streams"
    session_seconds = 6
    transaction_seconds = 10
    lines_per_second = 100

    JOIN_SPAN_MS = 2000
    WINDOW_MS = 10_000
    CUSTOMER_COUNT = 20

    def _state_folder(self, number):
        return self.stage.folder / f"state-{number}"

    def command(self, number):
        return [
            *(*self._java("Orders"), INPUT, OUTPUT, f"bootstrap.servers={self.stage.bootstrap}"),
            *(f"application.id={GROUP}", f"state.dir={self._state_folder(number)}"),
            *("processing.guarantee=exactly_once_v2", "commit.interval.ms=300"),
            *(f"session.timeout.ms={self.session_seconds * 1000}", "heartbeat.interval.ms=1000"),
            f"transaction.timeout.ms={self.transaction_seconds * 1000}",
            *("linger.ms=10", "repartition.purge.interval.ms=2000"),
            # Every count is written, and not only the last of each transaction.
            "statestore.cache.max.bytes=0",
            # An instance that has lost its state gets work at once.
            f"acceptable.recovery.lag={2**62}",
        ]

    def transactional_id(self, number):
        path = self._state_folder(number) / GROUP / "kafka-streams-process-metadata"
        try:
            return f"{GROUP}-{json.loads(path.read_text())['processId']}-1"
        except (FileNotFoundError, ValueError):
            return None

    def lines(self, random):
        """An order has no payment, one or two. Some come before it, and some are too far off."""
        start_ms = int(time.time() - 3600) * 1000
        for number in itertools.count():
            at_ms = start_ms + 20 * number
            yield f"order {number} {at_ms} customer-{random.randrange(self.CUSTOMER_COUNT)}"
            for delay_ms in random.sample(range(-500, 3000, 100), random.choice((0, 1, 1, 2))):
                yield f"payment {number} {at_ms + delay_ms}"

    def result(self, outputs):
        return sequences((each.key, each.value) for each in outputs)

    def right_result(self, inputs):
        events = [each.value.split() for each in inputs]
        orders = {each[1]: (int(each[2]), each[3]) for each in events if each[0] == "order"}
        result, counts = {}, Counter()
        for _, order, paid_ms in (each for each in events if each[0] == "payment"):
            ordered_ms, customer = orders[order]
            if abs(int(paid_ms) - ordered_ms) <= self.JOIN_SPAN_MS:
                result[f"sale {order} {paid_ms}"] = [customer]
                sold_ms = max(ordered_ms, int(paid_ms))
                counts[f"count {customer} {sold_ms - sold_ms % self.WINDOW_MS}"] += 1
        return result | {
            name: [str(count) for count in range(1, total + 1)] for name, total in counts.items()
        }


APPLICATIONS = {kind.name: kind for kind in (Librdkafka, Copier, Streams)}
