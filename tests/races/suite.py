"""Puts every kind of thread of a cluster to work at once, for ThreadSanitizer to watch."""

import contextlib
import itertools
import random
import socket
import struct
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from bench.corpus import write_corpus
from local_cluster.cluster import stop
from local_cluster.command_line import exit_with
from tests.interop.guarding.frames import connect, frame
from tests.interop.guarding.programs import await_serving, ballast
from tests.interop.stage import PATIENCE_SECONDS, Stage, await_equal, expect, run, step
from tests.races import tls

PRODUCE, FETCH = 0, 1
LOAD_SECONDS = 4
RUDE_CONNECTIONS_MAX = 5000
KEY_COUNT = 500

SETTINGS = (
    "num.network.threads=3",
    "network.handover.load.percent=0",
    # The sanitizer slows every node, and a load fails if a follower leaves the ISR.
    "broker.session.timeout.ms=30000",
    "replica.lag.time.max.ms=30000",
    "disk.stall.max.ms=30000",
    # So that reads go to the disk, and segments roll, expire, and are compacted and scrubbed.
    "log.memory.bytes=1048576",
    "log.segment.bytes=1048576",
    "log.retention.check.interval.ms=200",
    "log.cleaner.backoff.ms=200",
    "log.scrub.interval.ms=1000",
)

# Each must have run in some broker, or the sanitizer has not seen it.
THREADS = {"network-1", "network-2", "inspect", "log-write", "log-read", "log-clean", "log-sweep"}


def one_partition(topic, fields):
    return struct.pack(f">ih{len(topic)}sii", 1, len(topic), topic, 1, 0) + fields


def heavy_requests(chance):
    records = struct.pack(">i", 200_000) + chance.randbytes(200_000)
    produce = frame(PRODUCE, 3, struct.pack(">hhi", -1, 1, 1000) + one_partition(b"kept", records))
    wanted = one_partition(b"kept", struct.pack(">qi", 0, 4 << 20))
    fetch = frame(FETCH, 4, struct.pack(">iiiib", -1, 0, 1, 4 << 20, 0) + wanted)
    return b"".join(chance.choices([produce, fetch], k=3))


def be_rude(port, is_over):
    """Hangs up on a broker in the middle of its reads, its checks and its writes."""
    chance = random.Random(port)
    for _ in range(RUDE_CONNECTIONS_MAX):
        if is_over.wait(0.01):
            return
        requests = heavy_requests(chance)
        with contextlib.suppress(OSError), connect(port) as connection:
            connection.settimeout(0.05)
            if chance.random() < 0.5:  # Closing then resets it.
                connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
            connection.sendall(requests[: chance.randint(1, 2 * len(requests))])
            connection.recv(chance.randrange(2))


@contextlib.contextmanager
def rude_clients(behave, ports):
    is_over = threading.Event()
    with ThreadPoolExecutor(len(ports)) as pool:
        clients = [pool.submit(behave, port, is_over) for port in ports]
        try:
            yield
        finally:
            is_over.set()
    for client in clients:
        client.result()


def kcat(stage, *arguments, **options):
    return run(["kcat", "-q", "-b", stage.bootstrap, *arguments], **options)


def replay(stage, corpus, codec):
    """With two consumers. It checks every answer and every batch."""
    command = [stage.build / "bench/tail", f"--port={stage.cluster.plan.port}"]
    command += [f"--seconds={LOAD_SECONDS}", "2", "4", "partitions=3", "records=40"]
    run([*command, "connections=2", f"corpus={corpus}", f"codec={codec}"])


def pass_lines(stage, topic, lines):
    """Returns those that a group then reads."""
    kcat(stage, "-P", "-t", topic, "-K=", "-z", "lz4", input="".join(lines))
    return kcat(stage, "-G", topic, "-e", "-X", "auto.offset.reset=earliest", "-K=", topic)


def mix_loads(stage, corpus, lines):
    with ThreadPoolExecutor(5) as pool:
        loads = [pool.submit(replay, stage, corpus, codec) for codec in ("gzip", "zstd")]
        loads.append(pool.submit(kcat, stage, "-P", "-t", "expiring", "-l", corpus))
        keyed = pool.submit(pass_lines, stage, "keyed", lines)
        read = pass_lines(stage, "kept", lines)
    for load in loads:
        load.result()
    expect(read == "".join(lines), "a group did not read what was written")
    expect(set(lines[-KEY_COUNT:]) <= set(keyed.result().splitlines(True)), "a key was lost")


def missing_threads(stage, wanted):
    def names(broker):
        tasks = Path(f"/proc/{broker.process().pid}/task")
        return {path.read_text().strip() for path in tasks.glob("*/comm")}

    for broker in stage.brokers:
        broker.check_alive()
    return wanted - set().union(*map(names, stage.brokers))


def main(_arguments):
    with Stage(*SETTINGS) as stage:
        corpus = stage.folder / "corpus"
        write_corpus(corpus)
        keys = itertools.cycle(range(KEY_COUNT))
        with corpus.open() as values:
            lines = [f"{next(keys)}={value}" for value in itertools.islice(values, 20000)]
        for topic, *settings in (
            ("kept",),
            ("expiring", "retention.bytes=1"),
            ("keyed", "cleanup.policy=compact", "compression.type=zstd", "segment.bytes=200000"),
        ):
            options = [f"--set={setting}" for setting in settings]
            ballast(stage, "topic", "create", topic, *options, "--timeout", PATIENCE_SECONDS)

        with rude_clients(be_rude, [broker.ports[0] for broker in stage.brokers]):
            with step("Producers, consumers and clients that hang up run together"):
                mix_loads(stage, corpus, lines)
                await_equal(
                    "threads that never ran", lambda: missing_threads(stage, THREADS), set()
                )
            with step("A broker recovers from a kill"):
                stage.control("kill", "broker-2")
                stage.control("start", "broker-2")
                await_serving(stage)
            with step("The brokers stop under load"):
                for broker in stage.brokers:
                    broker.check_alive()
                stop(stage.brokers)
        for broker in stage.brokers:
            expect((broker.data / "clean-shutdown").exists(), f"{broker.name} did not stop cleanly")

        secured = tls.TlsLoad(stage, heavy_requests)
        stage.cluster.start(stage.brokers)
        await_serving(stage)
        with step("The same over TLS, while the certificates change"):
            with rude_clients(secured.be_rude, secured.ports):
                secured.run("".join(lines))
                await_equal("idle threads", lambda: missing_threads(stage, tls.THREADS), set())
                stop(stage.brokers)
            stage.cluster.start(stage.brokers)
            await_serving(stage)
    return 0


if __name__ == "__main__":
    exit_with(main)
