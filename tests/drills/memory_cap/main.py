"""The drill memory-cap. scripts/drill checks the arguments."""

import argparse
import contextlib
import multiprocessing
import re
import statistics
import sys
import threading
import time
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor

from kafka.protocol import admin

from local_cluster.command_line import exit_with
from tests.drills.memory_cap import cgroup, mob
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


def show_latency(when, times_ms):
    p99 = statistics.quantiles(times_ms, n=100, method="inclusive")[-1]
    print(
        f"{when}: {len(times_ms)} records written and read back, in {statistics.median(times_ms):.0f}"
        f" ms at the median, {p99:.0f} at p99 and {max(times_ms):.0f} at most",
        flush=True,
    )


def arrive_late(stage, rioting, may_end):
    """Returns the times of a new client's first round trips. The mob stays until they are over."""
    try:
        expect(rioting.wait(PATIENCE_SECONDS), "the mob did not begin")
        time.sleep(LATE_SECONDS)
        with contextlib.closing(GoodClient(stage.bootstrap, "late")) as client:
            return [client.round_trip() for _ in SIZES]
    finally:
        may_end.set()


def serve_beside_mob(stage, client, seconds):
    """Returns the times of the round trips that ended while all of the mob was at work."""
    times_ms = []
    # In a process of its own, so that it does not hold up the good client's interpreter.
    spawner = multiprocessing.get_context("spawn")
    with (
        spawner.Manager() as manager,
        ProcessPoolExecutor(1, spawner) as process,
        ThreadPoolExecutor(1) as thread,
    ):
        rioting, may_end = manager.Event(), manager.Event()
        riot = process.submit(mob.riot, stage.brokers[0].ports[0], "bulk", seconds, rioting, may_end)
        latecomer = thread.submit(arrive_late, stage, rioting, may_end)
        while not riot.done():
            stage.brokers[0].check_alive()
            took_ms = client.round_trip()
            if rioting.is_set():
                times_ms.append(took_ms)
            time.sleep(PAUSE_SECONDS)
        for what, count in sorted(riot.result().items()):
            print(f"{count:8} {what}")
        firsts = ", ".join(f"{took_ms:.0f}" for took_ms in latecomer.result())
        print(f"A client that came late had its first records back in {firsts} ms")
    return times_ms


def drill(group, args):
    group.cap(CAP_BYTES)
    with Stage(*PATIENT_TIMERS, *args.set) as stage:
        restart_within(stage, stage.brokers[0], group)
        for topic in ("good", "late", "bulk"):
            create_topic(stage, topic)
        lines = ("x" * RECORD_BYTES + "\n") * BULK_RECORDS
        run(["kcat", "-b", stage.bootstrap, "-P", "-t", "bulk"], input=lines)
        with (
            contextlib.closing(Gauge(group)) as gauge,
            contextlib.closing(GoodClient(stage.bootstrap, "good")) as client,
        ):
            client.round_trip()
            show_latency("Alone", [client.round_trip() for _ in range(CALM_ROUND_TRIPS)])
            rush(stage.brokers[0].ports[0], "bulk")
            times_ms = serve_beside_mob(stage, client, args.seconds)
        show_latency("Beside them", times_ms)
        total = sum(gauge.peak.values())
        parts = ", ".join(f"{name} {size / 1e6:.0f}" for name, size in gauge.peak.items())
        print(f"Peak memory: {total / 1e6:.0f} MB of {CAP_BYTES / 1e6:.0f} ({parts})", flush=True)
        expect(total < CAP_BYTES, "with its sockets, the broker passed the cap")
        expect(max(times_ms) < LONGEST_ROUND_TRIP_MS, "the good client was starved")
    print("memory-cap passed")


def main(arguments):
    parser = argparse.ArgumentParser()
    parser.add_argument("--set", action="append", default=[])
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
