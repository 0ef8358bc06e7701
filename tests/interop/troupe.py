"""One client library at work: a topic, a producer, and the members of a group that consumes it."""

import itertools
from collections import Counter

from tests.interop import wire
from tests.interop.clients import Promise
from tests.interop.player import Player
from tests.interop.stage import await_equal, expect

PARTITION_COUNT = 4
RECORDS_PER_ROUND = 200


def group_coordinated_by(stage, broker, prefix):
    names = (f"{prefix}-{number}" for number in range(1000))
    return next(name for name in names if wire.coordinator(stage, name) is broker)


class Troupe:
    """Its members are on default settings. Subclasses give them others."""

    suffix = ""
    rebalance_repeats_records = False

    def __init__(self, stage, client, coordinator):
        self.stage = stage
        self.client = client
        self.topic = client.name + self.suffix
        self.group = group_coordinated_by(stage, coordinator, self.topic)
        self.producer = Player(stage, f"{self.topic}.producer")
        self.players = [Player(stage, f"{self.topic}.member-{number}") for number in range(2)]
        self.sent = []
        self.resent_count = 0
        self.has_lost_a_broker = False
        wire.create_topic(stage, self.topic, PARTITION_COUNT)
        # By default most groups without offsets start at the end, which races with the producer.
        wire.commit_offsets(stage, self.group, self.topic, [0] * PARTITION_COUNT)

    def settings(self, _member_number):
        return []

    def members(self):
        return [player for player in self.players if player.process]

    def start_member(self, number):
        command = self.client.member(self.topic, self.group, *self.settings(number))
        self.players[number].start(command)

    def kill_processes(self):
        for player in [self.producer, *self.players]:
            player.kill()

    def await_even_shares(self):
        """Returns the members' ids."""
        shares = {}

        def observe():
            nonlocal shares
            self._check_alive()
            protocol, shares = wire.assignments(self.stage, self.group)
            sizes = list(map(len, shares.values()))
            return protocol, sizes, sorted(itertools.chain(*shares.values()))

        numbers = [number for number, player in enumerate(self.players) if player.process]
        is_new = any("group.protocol=consumer" in self.settings(number) for number in numbers)
        sizes = [PARTITION_COUNT // len(numbers)] * len(numbers)
        expected = "consumer" if is_new else "classic", sizes, list(range(PARTITION_COUNT))
        await_equal(f"the protocol and shares of {self.group}", observe, expected)
        return set(shares)

    def _check_alive(self):
        for player in [self.producer, *self.players]:
            player.check_alive()

    def send(self, count):
        values = [f"record-{len(self.sent) + number}" for number in range(count)]
        self.sent += values
        self._feed(values)
        return values

    def _feed(self, values):
        if not self.producer.process:
            self.producer.start(self.client.sender(self.topic))
        self.producer.feed(map(self.client.keyed_line, values))
        if self.client.sends_at_end_of_input:
            self.producer.end_input()

    def _resend_failures(self):
        """As an application would. Some libraries retry only for a moment, or not at all."""
        if failures := self.producer.printed()[self.resent_count :]:
            is_excused = self.has_lost_a_broker and self.client.promise is not Promise.EXACTLY_ONCE
            expect(is_excused, f"{self.producer.name} gave up on {len(failures)} records")
            self.resent_count += len(failures)
            self._feed(failures)

    def consumed(self):
        return Counter(itertools.chain(*(player.printed() for player in self.players)))

    def _count_missing(self):
        self._check_alive()
        self._resend_failures()
        return len(set(self.sent) - set(self.consumed()))

    def _lags(self):
        return wire.lags(self.stage, self.group, self.topic)

    def _check_log(self):
        if not self.has_lost_a_broker or self.client.promise is Promise.EXACTLY_ONCE:
            await_equal(
                f"records in {self.topic}",
                lambda: sum(wire.end_offsets(self.stage, self.topic) or []),
                len(self.sent),
            )
        strays = set(self.consumed()) - set(self.sent)
        expect(not strays, f"{self.group} got records that nobody sent: {strays}")

    def _may_repeat(self):
        """Some libraries take a while to notice a broker's death, and then join again."""
        return self.has_lost_a_broker or self.rebalance_repeats_records

    def _play_round(self):
        """All that was ever sent must arrive and be committed. Returns the round's blemishes."""
        self.await_even_shares()
        values = set(self.send(RECORDS_PER_ROUND))
        await_equal(f"records that {self.group} lacks", self._count_missing, 0)
        await_equal(f"the lags of {self.group}", self._lags, [0] * PARTITION_COUNT)
        self._check_log()

        blemishes = [f"{m.name} idled" for m in self.members() if values.isdisjoint(m.printed())]
        repeats = {value for value, count in self.consumed().items() if count > 1}
        if repeats & values if self._may_repeat() else repeats:
            blemishes.append("records came twice")
        return blemishes

    def pass_records(self):
        """The members share a round of records and get each once: at once, or in the end."""
        if self._may_repeat():
            await_equal(f"blemishes in {self.group}", self._play_round, [])
        else:
            blemishes = self._play_round()
            expect(not blemishes, f"in {self.group}: {blemishes}")

    def grow(self):
        self.start_member(len(self.members()))
        self.pass_records()

    def carry_on(self):
        wire.await_whole_isrs(self.stage, self.topic)
        self.pass_records()

    def shrink(self):
        self.players[1].stop()
        self.pass_records()
