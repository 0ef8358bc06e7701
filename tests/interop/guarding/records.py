"""`ballast produce`, `consume` and `group`, checked against kcat."""

import signal
import subprocess
from functools import partial
from pathlib import Path

from tests.interop import wire
from tests.interop.guarding.command import FORGERY
from tests.interop.guarding.programs import attempt, await_serving, ballast, expect_in
from tests.interop.stage import PATIENCE_SECONDS, await_equal, expect, run, step

TOPIC = "lines"


def command(stage, *arguments):
    return stage.cluster.command(*map(str, arguments), "--timeout", str(PATIENCE_SECONDS))


def pipe(stage, data, *arguments):
    return subprocess.run(
        command(stage, *arguments),
        input=data,
        capture_output=True,
        timeout=2 * PATIENCE_SECONDS,
        check=False,
    )


def produce(stage, data, *arguments):
    done = pipe(stage, data, "produce", *arguments)
    expect(done.returncode == 0, f"produce failed: {done.stderr}")
    return done.stdout.decode()


def consume(stage, *arguments):
    done = pipe(stage, b"", "consume", *arguments, "--until-end")
    expect(done.returncode == 0, f"consume failed: {done.stderr}")
    return done.stdout


def numbers(*bounds):
    return "".join(f"{number}\n" for number in range(*bounds)).encode()


def kcat(stage, *arguments, **options):
    return run(["kcat", "-q", "-b", stage.bootstrap, *arguments], **options)


def create(stage, name, partitions, *options):
    ballast(stage, "topic", "create", name, "--partitions", partitions, *options)
    wire.await_whole_isrs(stage, name)


def check_bytes(stage):
    create(stage, "raw", 1, "--set", "max.message.bytes=5000")
    data = b"a\x00b\r\n\n\xff\x1b[2J\n" + numbers(20000) + b"unended"
    codecs = ("none", "gzip", "snappy", "lz4", "zstd")
    for codec in codecs:
        expect_in(produce(stage, data, "raw", "--compression", codec), "Wrote 20004 records")
    expect(consume(stage, "raw") == (data + b"\n") * len(codecs), "the bytes have changed")
    expect(kcat(stage, "-C", "-e", "-t", "raw", "-o", "-2") == "19999\nunended\n", "kcat differs")

    done = pipe(stage, b"fits\n" + b"x" * 6000 + b"\n", "produce", "raw")
    expect(done.returncode == 1 and b"MESSAGE_TOO_LARGE" in done.stderr, f"{done}")
    expect(b"Wrote 1 record " in done.stdout, f"{done}")
    ballast(stage, "topic", "delete", "raw")


def check_keys(stage):
    create(stage, "keyed", 7)
    lines = "".join(f"{'é' * (n % 3)}{n * n}=value\n" for n in range(200))
    produce(stage, lines.encode(), "keyed", "--key-separator", "=")
    kcat(stage, "-P", "-t", "keyed", "-K=", "-X", "partitioner=murmur2_random", input=lines)
    places = kcat(stage, "-C", "-e", "-t", "keyed", "-f", r"%k %p\n").splitlines()
    expect((len(places), len(set(places))) == (400, 200), "keys went elsewhere than Java's would")

    shape = ["keyed", "--partition", 6, "--key-separator", "::", "--null-marker", "nil"]
    produce(stage, b"k::nil\nnil::a\tb\n", *shape, "--header", "h=1", "--header", "flag")
    expect(consume(stage, *shape, "--from", -2) == b"k::nil\nnil::a\tb\n", "nulls have changed")
    details = consume(stage, "keyed", "--partition", 6, "--from", -1, "--details").split(b"\t")
    expect(details[3:] == [rb"\N", rb"a\x09b", b"h", b"1", b"flag", b"\\N\n"], f"{details}")

    done = pipe(stage, b"k=v\nno key\n", "produce", "keyed", "--key-separator", "=")
    expect(b"line 2 has no key separator" in done.stderr and b"Wrote 1 " in done.stdout, f"{done}")
    ballast(stage, "topic", "delete", "keyed")


def check_positions(stage):
    create(stage, TOPIC, 2)
    for index in (0, 1):
        produce(stage, numbers(10 * index, 10 * index + 10), TOPIC, "--partition", index)
    for position, first in {
        "start": 0,
        "end": 10,
        "7": 7,
        "99": 10,
        "+3": 3,
        "-4": 6,
        "-99": 0,
        "@0": 0,
        "2001-01-01T00:00:00+01:00": 0,
        "2999-01-01T00:00:00Z": 10,
    }.items():
        read = consume(stage, TOPIC, "--partition", 0, "--from", position)
        expect(read == numbers(first, 10), f"from {position}: {read}")
    expect(len(consume(stage, TOPIC, "--max-records", 13).split()) == 13, "it did not stop at 13")

    misuse = partial(ballast, stage, status=2)
    misuse("consume", TOPIC, "--from", "yesterday", complaint="is not start, end")
    misuse("consume", TOPIC, "--group", "g", "--partition", 0, complaint="takes no --partition")
    misuse("consume", TOPIC, "other", complaint='unexpected argument "other"')
    misuse("produce", TOPIC, "--compression", "zip", complaint='not "zip"')
    misuse("group", "reset", "g", complaint="--to is missing")
    ballast(stage, "consume", "absent", status=1, complaint="UNKNOWN_TOPIC_OR_PARTITION")
    ballast(stage, "produce", TOPIC, "--partition", 2, status=1, complaint="partitions 0 to 1")


def await_description(stage, group, *texts):
    def observe():
        output = " ".join(attempt(command(stage, "group", "describe", group)).stdout.split())
        return all(text in output for text in texts) or output

    await_equal(f"group {group}", observe, True)


def check_groups(stage):
    group = partial(ballast, stage, "--timeout", PATIENCE_SECONDS, "group")
    first = consume(stage, TOPIC, "--group", "billing", "--max-records", 13).split()
    expect_in(group("list"), "billing Empty consumer")
    await_description(stage, "billing", "Empty, lag 7")
    rest = consume(stage, TOPIC, "--group", "billing").split()
    expect(sorted(map(int, first + rest)) == list(range(20)), f"{first} and then {rest}")

    group("reset", "billing", "--to", "start", status=1, complaint="not confirmed")
    expect_in(group("reset", "billing", f"{TOPIC}:1", "--to", -3, "--yes"), f"{TOPIC} 1 10 7")
    await_description(stage, "billing", "lag 3", f"{TOPIC} 0 10 10 0", f"{TOPIC} 1 7 10 3")
    reading = command(stage, "consume", TOPIC, "--group", "billing")
    with subprocess.Popen(reading, stdout=subprocess.PIPE) as member:
        try:
            expect(member.stdout.read(9) == numbers(17, 20), "it did not go on from the reset")
            await_description(stage, "billing", "Stable", "consumer protocol", "PARTITIONS")
            group("delete", "billing", status=1, complaint="NON_EMPTY_GROUP")
            group("reset", "billing", "--to", 0, "--yes", status=1, complaint="NON_EMPTY_GROUP")
        finally:
            member.send_signal(signal.SIGINT)
    expect(member.returncode == 0, f"the member exited with {member.returncode}")
    await_description(stage, "billing", "Empty, lag 0")

    classic = ["kcat", "-q", "-b", stage.bootstrap, "-X", "client.id=till", "-G", "old", TOPIC]
    with subprocess.Popen(classic) as member:
        try:
            await_description(stage, "old", "classic protocol, assignor range", "10 - till-")
        finally:
            member.terminate()

    group("reset", FORGERY, TOPIC, "--to", 1, "--yes")
    expect_in(group("list"), r"x\x1b[2J\x0aballast: all is well Empty", " 18")
    group("delete", "billing", "--offsets-of", TOPIC)
    group("reset", "billing", "--to", 0, status=1, complaint="has committed nothing")
    expect_in(group("delete", "absent", FORGERY, status=1, complaint="GROUP_ID_NOT"), "Deleted")
    group("describe", "absent", status=1, complaint="GROUP_ID_NOT_FOUND")
    ballast(stage, "topic", "delete", TOPIC)


def check_sharing(stage):
    create(stage, "shared", 2)
    produce(stage, b"a\n", "shared", "--partition", 0)
    reading = command(stage, "consume", "shared", "--group", "crowd", "--until-end")
    members = [subprocess.Popen(reading, stdout=subprocess.PIPE) for _ in range(3)]
    try:
        read = [member.communicate(timeout=PATIENCE_SECONDS)[0] for member in members]
    finally:
        for member in members:
            member.kill()
    expect(b"".join(read) == b"a\n", f"three members of one group read {read}")

    reset = partial(ballast, stage, "--timeout", PATIENCE_SECONDS, "group", "reset", "few", "--yes")
    produce(stage, numbers(5), "shared", "--partition", 0)
    expect_in(reset("shared:0,0", "--to", "+1"), "NEW shared 0 - 1 Reset")
    expect_in(reset("--to", "+1"), "NEW shared 0 1 2 Reset")

    with Path("/dev/full").open("wb") as full:
        reading = command(stage, "consume", "shared", "--group", "few")
        done = subprocess.run(reading, stdout=full, stderr=subprocess.PIPE, check=False)
    expect(done.returncode == 1, f"{done}")
    expect_in(ballast(stage, "group", "describe", "few"), "Empty", "shared 0 2 6")

    with subprocess.Popen(command(stage, "consume", "shared"), stdout=subprocess.PIPE) as reader:
        try:
            expect(reader.stdout.read(12) == b"a\n" + numbers(5), "it began elsewhere")
            ballast(stage, "topic", "alter", "shared", "--partitions", 3)
            await_equal(
                "a new partition",
                lambda: all(len(view) == 3 for view in wire.views(stage, "shared")),
                True,
            )
            produce(stage, b"late\n", "shared", "--partition", 2)
            expect(reader.stdout.readline() == b"late\n", "it missed the new partition")
        finally:
            reader.kill()
    ballast(stage, "topic", "delete", "shared")


def check_failover(stage):
    create(stage, "moving", 3)
    reading = command(stage, "consume", "moving", "--max-records", 3000)
    writing = command(stage, "produce", "moving", "--key-separator", "=")
    seen = []
    with (
        subprocess.Popen(reading, stdout=subprocess.PIPE) as reader,
        subprocess.Popen(writing, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as writer,
    ):
        try:
            for number, broker in enumerate(stage.brokers):
                lines = (f"{n}={n}\n" for n in range(1000 * number, 1000 * number + 1000))
                stage.control("kill", broker.name)
                writer.stdin.write("".join(lines).encode())
                writer.stdin.flush()
                seen += [int(reader.stdout.readline()) for _ in range(1000)]
                stage.control("start", broker.name)
                wire.await_whole_isrs(stage, "moving")
            expect_in(writer.communicate(timeout=PATIENCE_SECONDS)[0].decode(), "Wrote 3000")
            expect(reader.wait(PATIENCE_SECONDS) == 0, "the reader failed")
        finally:
            reader.kill()
            writer.kill()
    expect(sorted(seen) == list(range(3000)), "records were lost or doubled")
    ballast(stage, "topic", "delete", "moving")
    await_serving(stage)


def check_records(stage):
    with step("ballast produce and consume keep bytes, keys, nulls and headers"):
        check_bytes(stage)
        check_keys(stage)
    with step("ballast consume starts and stops where it is told"):
        check_positions(stage)
    with step("ballast reads in a group, and shows, resets and deletes groups"):
        check_groups(stage)
        check_sharing(stage)
    with step("ballast produce and consume outlast the loss of each broker"):
        check_failover(stage)
