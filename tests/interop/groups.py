"""Real clients through rebalances, and the death of their coordinator and a leader of their topic.

Each client has a topic and a group of its own. They move in step, to share the waiting.
"""

import contextlib
import re
import threading
from concurrent.futures import ThreadPoolExecutor

from tests.interop import clients, wire
from tests.interop.stage import await_equal, expect, step
from tests.interop.troupe import PARTITION_COUNT, Troupe, group_coordinated_by

OFFSETS_TOPIC = "__consumer_offsets"
TRICKLE_PAUSE_SECONDS = 0.02


class StaticTroupe(Troupe):
    suffix = "-static-cooperative"

    def settings(self, member_number):
        return [
            f"group.instance.id=host-{member_number}",
            f"partition.assignment.strategy={self.client.cooperative_assignor}",
        ]

    def generations(self):
        logs = "".join(broker.log.read_text() for broker in self.stage.brokers)
        return re.findall(rf"group {self.group}: generation (\d+)", logs)

    def shrink(self):
        """A static member keeps its place, so the leader comes back to it."""
        old_ids, generations = self.await_even_shares(), self.generations()
        self.players[0].stop()
        self.start_member(0)
        await_equal("new member ids", lambda: len(self.await_even_shares() - old_ids), 1)
        self.pass_records()
        expect(generations and self.generations() == generations, f"{self.group} rebalanced")


class RewindingStaticTroupe(StaticTroupe):
    # With any broker, librdkafka 2.0.2 rewinds what it keeps in a cooperative rebalance:
    # https://github.com/confluentinc/librdkafka/issues/4637
    rebalance_repeats_records = True


class NewProtocolTroupe(Troupe):
    suffix = "-kip-848"

    def settings(self, _member_number):
        return ["group.protocol=consumer"]


class MovingTroupe(Troupe):
    """Its second member moves the group to the new protocol, and back by leaving."""

    suffix = "-moving"

    def settings(self, member_number):
        return ["group.protocol=consumer"] if member_number == 1 else []


CAST = (
    *((Troupe, client) for client in clients.LIBRARIES),
    (StaticTroupe, clients.Java),
    (RewindingStaticTroupe, clients.Librdkafka),
    *(
        (troupe, client)
        for troupe in (NewProtocolTroupe, MovingTroupe)
        for client in (clients.Java, clients.ConfluentKafka, clients.FranzGo)
    ),
)


def together(actions):
    with ThreadPoolExecutor(len(actions)) as pool:
        for outcome in [pool.submit(action) for action in actions]:
            outcome.result()


@contextlib.contextmanager
def records_under_way(troupes):
    """Of the producers that promise to lose none of them."""
    troupes = [
        troupe
        for troupe in troupes
        if troupe.client.promise is not clients.Promise.NOTHING
        and not troupe.client.sends_at_end_of_input
    ]
    is_over = threading.Event()

    def trickle():
        while not is_over.wait(TRICKLE_PAUSE_SECONDS):
            for troupe in troupes:
                troupe.send(1)

    counts = {troupe: troupe.consumed().total() for troupe in troupes}
    with ThreadPoolExecutor(1) as pool:
        outcome = pool.submit(trickle)
        try:
            await_equal(
                "groups that the trickle has not reached",
                lambda: [t.group for t, count in counts.items() if t.consumed().total() == count],
                [],
            )
            yield
        finally:
            is_over.set()
        outcome.result()


def kill_coordinator(stage, coordinator, troupes):
    # Live members could make up for lost offsets by committing again. This group has none.
    bystander = group_coordinated_by(stage, coordinator, "bystander")
    offsets = list(range(7, 7 + PARTITION_COUNT))
    wire.commit_offsets(stage, bystander, troupes[0].topic, offsets)
    for troupe in troupes:
        leaders = [partition.leader for partition in wire.views(stage, troupe.topic)[0]]
        expect(coordinator.number in leaders, f"the leaders of {troupe.topic} are {leaders}")
        troupe.has_lost_a_broker = True
    with records_under_way(troupes):
        stage.control("kill", coordinator.name)
        await_equal("offsets", lambda: wire.committed_offsets(stage, bystander), offsets)


def perform(stage, coordinator, troupes):
    with step(f"{len(troupes)} kinds of client produce, consume in a group and commit"):
        together([troupe.grow for troupe in troupes])
    with step("a second member takes half of the partitions"):
        together([troupe.grow for troupe in troupes])
    with step("every record arrives when the broker that coordinates and leads is killed"):
        kill_coordinator(stage, coordinator, troupes)
        together([troupe.carry_on for troupe in troupes])
    with step("a member leaves, or if it is static restarts without a rebalance"):
        together([troupe.shrink for troupe in troupes])
    with step("the broker returns to the offsets topic's ISRs"):
        stage.control("start", coordinator.name)
        wire.await_whole_isrs(stage, OFFSETS_TOPIC)


def check_groups(stage):
    wire.await_whole_isrs(stage, OFFSETS_TOPIC)
    coordinator = wire.coordinator(stage, "any")
    troupes = [troupe(stage, client(stage), coordinator) for troupe, client in CAST]
    try:
        perform(stage, coordinator, troupes)
    finally:
        for troupe in troupes:
            troupe.kill_processes()
