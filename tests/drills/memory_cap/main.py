"""The drill memory-cap. scripts/drill checks the arguments."""

import argparse
import contextlib
import multiprocessing
import re
import statistics
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

from kafka.protocol import admin

from local_cluster.cluster import CHECKOUT
from local_cluster.command_line import exit_with
from tests.drills.memory_cap import cgroup, mob
from tests.drills.memory_cap.door import MECHANISM, PASSWORD, USER, Door
from tests.drills.memory_cap.good_client import SIZES, GoodClient
from tests.drills.memory_cap.rush import RECORD_BYTES, rush
from tests.interop import wire
from tests.interop.stage import PATIENCE_SECONDS, PATIENT_TIMERS, Stage, expect, run

CAP_BYTES = 512 * 1000 * 1000
CANNOT_RUN = 77
CALM_ROUND_TRIPS = 100
BULK_RECORDS = 100
LATE_SECONDS = 2
SAMPLE_SECONDS = 0.02
PAUSE_SECONDS = 0.01
LONGEST_ROUND_TRIP_MS = 10_000


class Gauge(threading.Thread):
    """Samples what the kernel cannot take back from the group: all but the page cache."""

    def __init__(self, group):
        super().__init__()
        self.group = group
        self.peak = group.usage()
        self.is_over = threading.Event()
        self.start()

    def run(self):
        while not self.is_over.wait(SAMPLE_SECONDS):
            self.peak = max(self.peak, self.group.usage(), key=lambda usage: sum(usage.values()))

    def close(self):
        self.is_over.set()
        self.join()


def open_door(stage, protocol):
    """That of the first broker. The plain listener stays beside it, to set the scene."""
    plan, papers = stage.cluster.plan, stage.folder / "certificates"
    port = plan.client_port(1) if protocol == "PLAINTEXT" else plan.listener_port(protocol, 1)
    door = Door(port, protocol, papers / "ca.crt")
    settings = []
    if door.has_tls:
        run([CHECKOUT / "scripts/certificates", papers])
        settings.append(f"--set=ssl.keystore.location={papers}/broker.pem")
    if door.has_sasl:
        secret = stage.folder / "password"
        secret.touch(0o600)
        secret.write_text(PASSWORD)
        stage.control("ballast", "--", "user", "create", USER, "--password-file", secret)
        settings.append(f"--set=sasl.enabled.mechanisms={MECHANISM}")
    if settings:
        stage.control("up", "--listener", protocol, *settings)
    return door


def restart_within(stage, broker, group):
    stage.control("kill", broker.name)
    broker.launch(group.enclose([stage.build / "brokerd", broker.settings_file]), {})
    stage.control("ballast", "--", "status", "--wait", "60")
    budget = re.findall("the memory budget is (.*)", broker.log.read_text())[-1]
    print(f"{broker.name} has {CAP_BYTES / 1e6:.0f} MB, and a budget of {budget}", flush=True)


def create_topic(stage, name):
    """With one partition, which the first broker leads."""
    wanted = (name, -1, -1, [(0, [broker.number for broker in stage.brokers])], [])
    wire.ask(stage.brokers[0], admin.CreateTopicsRequest[0]([wanted], wire.TIMEOUT_MS))
    wire.await_whole_isrs(stage, name)


def describe(usage, unit_bytes, unit):
    parts = ", ".join(f"{name} {size / unit_bytes:.1f}" for name, size in usage.items())
    return f"{sum(usage.values()) / unit_bytes:.1f} {unit} ({parts})"


def show_latency(when, times_ms):
    median = statistics.median(times_ms)
    p99 = statistics.quantiles(times_ms, n=100, method="inclusive")[-1]
    print(
        f"{when}: {len(times_ms)} records written and read back, in {median:.1f} ms at the median,"
        f" {p99:.0f} at p99 and {max(times_ms):.0f} at most",
        flush=True,
    )


def arrive_late(door, may_end):
    """Returns the times of a new client's first round trips. The mob stays until they are over."""
    try:
        time.sleep(LATE_SECONDS)
        began = time.monotonic()
        with contextlib.closing(GoodClient(door, "late")) as client:
            client.round_trip()
            return [(time.monotonic() - began) * 1000, *(client.round_trip() for _ in SIZES[1:])]
    finally:
        may_end.set()


@contextlib.contextmanager
def gathered_mob(door, seconds):
    """Gives its future tally and its signals, once its idle connections are open."""
    # In a process of its own, so that it does not hold up the good client's interpreter.
    spawner = multiprocessing.get_context("spawn")
    with spawner.Manager() as manager, spawner.Pool(1) as process:
        signals = mob.Signals(*(manager.Event() for _ in mob.Signals._fields))
        tally = process.apply_async(mob.gather_and_riot, (door, "bulk", seconds, signals))
        expect(signals.gathered.wait(PATIENCE_SECONDS), "the idle connections did not all open")
        yield tally, signals


def serve_beside_mob(door, client, group, seconds):
    """Returns the times of the round trips."""
    times_ms = []
    before = group.usage()
    with ThreadPoolExecutor(1) as thread, gathered_mob(door, seconds) as (tally, signals):
        costs = {name: size - before[name] for name, size in group.usage().items()}
        print(f"An idle connection takes {describe(costs, 1024 * mob.IDLE_COUNT, 'KiB')}")
        signals.may_riot.set()
        latecomer = thread.submit(arrive_late, door, signals.may_end)
        while not tally.ready():
            times_ms.append(client.round_trip())
            time.sleep(PAUSE_SECONDS)
        for what, count in sorted(tally.get().items()):
            print(f"{count:8} {what}")
        firsts = ", ".join(f"{took_ms:.0f}" for took_ms in latecomer.result())
        print(f"A client that came late connected and had its first records back in {firsts} ms")
    return times_ms


def drill(group, args):
    group.cap(CAP_BYTES)
    with Stage(*PATIENT_TIMERS, *args.set) as stage:
        door = open_door(stage, args.protocol)
        restart_within(stage, stage.brokers[0], group)
        for topic in ("good", "late", "bulk"):
            create_topic(stage, topic)
        lines = ("x" * RECORD_BYTES + "\n") * BULK_RECORDS
        run(["kcat", "-b", stage.bootstrap, "-P", "-t", "bulk"], input=lines)
        with (
            contextlib.closing(Gauge(group)) as gauge,
            contextlib.closing(GoodClient(door, "good")) as client,
        ):
            client.round_trip()
            show_latency("Alone", [client.round_trip() for _ in range(CALM_ROUND_TRIPS)])
            times_ms = serve_beside_mob(door, client, group, args.seconds)
            show_latency("Beside them", times_ms)
            rush(door, "bulk")
        print(f"Peak memory: {describe(gauge.peak, 1e6, 'MB')}", flush=True)
        expect(sum(gauge.peak.values()) < CAP_BYTES, "with its sockets, the broker passed the cap")
        expect(max(times_ms) < LONGEST_ROUND_TRIP_MS, "the good client was starved")
    print("memory-cap passed")


def main(arguments):
    parser = argparse.ArgumentParser()
    parser.add_argument("--set", action="append", default=[])
    parser.add_argument("--protocol")
    parser.add_argument("--seconds", type=int)
    args = parser.parse_args(arguments)
    try:
        group = cgroup.create()
    except cgroup.UnavailableError as error:
        print(f"drill: memory-cap needs a memory control group: {error}", file=sys.stderr)
        return CANNOT_RUN
    with group:
        drill(group, args)
    return 0


if __name__ == "__main__":
    exit_with(main)
