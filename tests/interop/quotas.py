"""librdkafka hears its throttle times. No machine is too slow to pass a byte a second."""

import subprocess

from tests.interop.guarding.programs import attempt, ballast
from tests.interop.stage import PATIENCE_SECONDS, await_equal, expect, run, step

TOPIC = CLIENT = "rationed"
RECORD = "x" * 1000 + "\n"
THROTTLED = "throttled request for"


def quota(stage, verb, *limits):
    ballast(stage, "quota", verb, "--client-id", CLIENT, *limits)


def await_quota_everywhere(stage, key):
    def count_brokers():
        listings = (
            run([stage.build / "ballast", "--bootstrap-server", address, "quota", "list"])
            for address in stage.bootstrap.split(",")
        )
        return sum(key in listing for listing in listings)

    await_equal(f"the brokers that have {key}", count_brokers, len(stage.brokers))


def kcat(stage, *arguments):
    return ["kcat", "-b", stage.bootstrap, "-t", TOPIC, "-X", f"client.id={CLIENT}", *arguments]


def check_producer(stage):
    done = attempt(kcat(stage, "-P"), RECORD)
    expect(done.returncode == 0 and THROTTLED in done.stderr, f"kcat said:\n{done.stderr}")


def check_consumer(stage):
    log = stage.folder / "kcat.errors"
    with log.open("w") as errors:
        consumer = subprocess.Popen(
            kcat(stage, "-C", "-o", "beginning", "-e"),
            stdout=subprocess.PIPE,
            stderr=errors,
            text=True,
        )
    try:
        await_equal(
            "kcat's word of a throttle", lambda: THROTTLED in log.read_text(), expected=True
        )
        quota(stage, "delete")
        output, _ = consumer.communicate(timeout=PATIENCE_SECONDS)
        expect(output == RECORD, f"kcat read {output!r}")
    finally:
        consumer.kill()
        consumer.wait()


def check_quotas(stage):
    with step("librdkafka is told its throttle times, and goes on when its quota is lifted"):
        ballast(stage, "topic", "create", TOPIC)
        quota(stage, "set", "producer_byte_rate=1", "consumer_byte_rate=1")
        await_quota_everywhere(stage, "consumer_byte_rate")
        check_producer(stage)
        check_consumer(stage)
