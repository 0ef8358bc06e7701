"""Kills and pauses, each aimed at a transaction that is open."""

import contextlib
import re
import signal
import time

from local_cluster.cluster import kill
from tests.drills.exactly_once.applications import GROUP
from tests.interop import wire
from tests.interop.guarding.programs import await_serving
from tests.interop.stage import PATIENCE_SECONDS, expect

BROKER_SESSION_SECONDS = 2
DEAD_SECONDS = 1
ATTEMPTS = 40

# A fault counts only if it comes this soon after its transaction was seen open.
AIM_SECONDS = 0.25

# Longer than a transaction of an instance that runs.
SETTLING_SECONDS = 0.6


class Faults:
    """Each public method but `strike` is a fault. It heals its harm, and returns if it counts."""

    def __init__(self, workload, random):
        self.workload = workload
        self.stage = workload.stage
        self.application = workload.application
        self.random = random
        self.count = 0
        self.instance = self.coordinator = self.controller = self.group_coordinator = None
        self.seen_open_at = None

    def strike(self, fault):
        for _ in range(ATTEMPTS):
            self._aim()
            has_hit = fault(self)
            await_serving(self.stage)
            self.workload.await_work()
            if has_hit:
                self.count += 1
                return
            self.workload.say(f"{fault.__name__} missed the transaction, and does not count")
        expect(False, f"{fault.__name__} missed the work {ATTEMPTS} times")

    def _aim(self):
        transactions = {}

        def has_target():
            nonlocal transactions
            active = re.search(r"^(controller-\d+) .* active", await_serving(self.stage), re.M)
            self.controller = active and self.stage.cluster.node(active[1])
            self.group_coordinator = wire.coordinator(self.stage, GROUP)
            self.seen_open_at = time.monotonic()
            transactions = self.workload.open_transactions()
            return transactions and self.controller and self.group_coordinator

        is_found = self.workload.wait_until(has_target, 0.05)
        expect(is_found, f"no instance opened a transaction for {PATIENCE_SECONDS} s")
        self.instance, self.coordinator = self.random.choice(sorted(transactions.items()))

    def _is_in_time(self):
        return time.monotonic() - self.seen_open_at < AIM_SECONDS

    def _signal(self, nodes, number, role):
        for node in nodes:
            node.check_alive()
            node.send(number)
        is_in_time = self._is_in_time()
        self.workload.say(f"{number.name} to {role}: {', '.join(node.name for node in nodes)}")
        return is_in_time

    def _kill(self, role, *nodes):
        is_in_time = self._signal(nodes, signal.SIGKILL, role)
        kill(nodes)
        time.sleep(DEAD_SECONDS)
        for node in nodes:
            self.stage.control("start", node.name)
        return is_in_time

    def _pause(self, role, *nodes):
        is_in_time = self._signal(nodes, signal.SIGSTOP, role)
        time.sleep(2 * BROKER_SESSION_SECONDS)
        for node in nodes:
            node.send(signal.SIGCONT)
        return is_in_time

    def kill_coordinator(self):
        return self._kill("the transaction's coordinator", self.coordinator)

    def pause_coordinator(self):
        return self._pause("the transaction's coordinator", self.coordinator)

    def kill_group_coordinator(self):
        return self._kill("the group's coordinator", self.group_coordinator)

    def pause_group_coordinator(self):
        return self._pause("the group's coordinator", self.group_coordinator)

    def kill_controller_and_coordinator(self):
        return self._kill("the controller and the coordinator", self.controller, self.coordinator)

    def pause_controller_and_coordinator(self):
        return self._pause("the controller and the coordinator", self.controller, self.coordinator)

    def kill_cluster(self):
        return self._kill("every node", *self.stage.cluster.nodes)

    @contextlib.contextmanager
    def _frozen_instance(self):
        """Gives whether that leaves its transaction open, with records in the output."""
        workload = self.workload
        process = workload.instances[self.instance].process
        process.send_signal(signal.SIGSTOP)
        try:
            ends = workload.output_ends()
            time.sleep(SETTLING_SECONDS)
            holds_back_readers = min(workload.stable_beyond(ends) or [0]) < 0
            yield holds_back_readers and self.instance in workload.open_transactions()
        finally:
            process.send_signal(signal.SIGCONT)

    def kill_instance(self):
        with self._frozen_instance() as is_open:
            if is_open:
                self.workload.say(f"SIGKILL to instance-{self.instance}")
                self.workload.instances[self.instance].kill()
                self.workload.start_instance(self.instance)
        return is_open

    def _pause_instance(self, limit, seconds):
        with self._frozen_instance() as is_open:
            if is_open:
                self.workload.say(f"SIGSTOP to instance-{self.instance}, past its {limit}")
                time.sleep(seconds + 2)
        return is_open

    def pause_instance_past_session(self):
        """It wakes with an open transaction, on partitions that are now another's."""
        return self._pause_instance("session", self.application.session_seconds)

    def pause_instance_past_timeout(self):
        return self._pause_instance("transaction's timeout", self.application.transaction_seconds)


FEW = (Faults.kill_coordinator, Faults.kill_instance, Faults.kill_controller_and_coordinator)
ALL = (
    *FEW,
    *(Faults.kill_group_coordinator, Faults.kill_cluster, Faults.pause_coordinator),
    *(Faults.pause_group_coordinator, Faults.pause_controller_and_coordinator),
    *(Faults.pause_instance_past_session, Faults.pause_instance_past_timeout),
)
