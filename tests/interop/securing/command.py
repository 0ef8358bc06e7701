"""`ballast` follows a client's properties file, and says what is wrong with one that fails."""

import itertools
import shutil
import time
from dataclasses import replace
from pathlib import Path

from tests.interop.guarding.programs import attempt, expect_in, finish
from tests.interop.player import Player
from tests.interop.securing.visitors import Java, Librdkafka
from tests.interop.securing.ways import BRIEF, CLEAR, MAIN, OPEN, SESSION_SECONDS, TLS_13
from tests.interop.stage import PATIENCE_SECONDS, await_equal, expect, step


def command(stage, lines, *words):
    """Of two lines for one name, the later counts. The file is saved as Notepad would."""
    settings = dict(line.split("=", 1) for line in lines)
    path = stage.folder / f"client-{next(stage.numbers)}.properties"
    text = "".join(f"{name} = {value} \r\n\r\n" for name, value in settings.items())
    path.write_bytes(text.encode("utf-8-sig"))
    reach = (f"--command-config={path}", f"--timeout={PATIENCE_SECONDS}")
    return [stage.build / "ballast", *reach, *words]


def expect_failure(stage, lines, words, *complaints):
    """A command that waited or tried again would end with status 3."""
    done = attempt(command(stage, lines, *words), "a line\n")
    expect(done.returncode == 1 and done.stderr.count("\n") == 1, f"not one failure: {done}")
    expect_in(done.stderr, *complaints)
    expect(not stage.secrets_in((done.stdout + done.stderr).encode()), f"a secret is in {done}")


def check_ways(stage):
    for way in stage.ways.values():
        families = (Java, Librdkafka) if way.has_password or not way.mechanism else (Java,)
        for family in families:
            lines = family(stage).settings(way)
            value = stage.new_value()
            finish(command(stage, lines, "produce", way.topic), text=f"{value}\n")
            expect_in(finish(command(stage, lines, "consume", way.topic, "--until-end")), value)


def check_protocols(stage):
    lines = Java(stage).settings(stage.ways["scram-512"])
    for own, theirs in itertools.permutations((OPEN, TLS_13, CLEAR, MAIN), 2):
        changes = (
            f"security.protocol={own.protocol}",
            f"bootstrap.servers={stage.addresses(theirs)}",
        )
        if own.protocol == f"SASL_{theirs.protocol}":
            complaint = "that port takes no login"
        elif theirs.has_tls and not own.has_tls:
            complaint = f"that port speaks SSL or SASL_SSL, not {own.protocol}"
        else:
            complaint = f"that port speaks {theirs.protocol}, not {own.protocol}"
        for words in (("topic", "list"), ("status", f"--wait={PATIENCE_SECONDS}")):
            expect_failure(stage, [*lines, *changes], words, complaint, "security.protocol")


def check_credentials(stage):
    java, ways = Java(stage), stage.ways
    words = ("consume", ways["plain"].topic)

    def refused(way, *changes, complaint):
        stage.secrets.add(way.secret)
        expect_failure(stage, [*java.settings(way), *changes], words, complaint)

    for name in ("plain", "scram-256"):
        refused(replace(ways[name], secret="not-" + ways[name].secret), complaint="the password")
    refused(replace(ways["bearer"], secret=stage.issuer.token("a", "others")), complaint="token")
    refused(ways["clear"], "sasl.mechanism=PLAIN", complaint="only: SCRAM-SHA-256")
    refused(ways["plain"], "ssl.truststore.location=", complaint="ssl.truststore.location")
    for name in ("mutual-12", "mutual-13"):
        refused(replace(ways[name], keystore=""), complaint="a certificate")


def check_rights(stage):
    lines = Java(stage).settings(stage.ways["plain"])
    own, other = stage.ways["plain"].topic, stage.ways["clear"].topic
    for words in (
        ("status", f"--wait={PATIENCE_SECONDS}"),
        ("topic", "create", "new"),
        ("topic", "describe", other),
        ("topic", "delete", own),
        ("config", "get", "topic", own),
        ("config", "set", "brokers", "log.retention.ms=1"),
        ("produce", other),
        ("consume", other),
        ("consume", own, "--group=strangers"),
        ("group", "describe", "strangers"),
        ("txn", "describe", "strangers"),
        ("user", "list"),
        ("user", "password", "admin"),
        ("acl", "list"),
        ("acl", "allow", "plain", "all", "--cluster"),
        ("quota", "list"),
        ("quota", "set", "--user=admin", "producer_byte_rate=1"),
        ("reassign", "list"),
        ("reassign", "start", f"{own}-0=1"),
        ("partition", "explain", other, "0"),
    ):
        expect_failure(stage, lines, words, "_AUTHORIZATION_FAILED", "`ballast acl allow`")


def check_new_token(stage):
    """It voids all earlier tokens."""
    java, way = Java(stage), replace(stage.ways["bearer"], listener=BRIEF)

    def pass_record(reader):
        value = stage.new_value()
        stage.ballast("produce", way.topic, input=f"{value}\n")
        await_equal("it is read", lambda: value in reader.printed(), True, reader.check_alive)

    def takers_of_old_token():
        asks = (
            command(stage, [*old, f"bootstrap.servers={address}"], "topic", "list")
            for address in stage.addresses(BRIEF).split(",")
        )
        return sum(attempt(ask).returncode != 1 for ask in asks)

    with Player(stage, "ballast") as reader:
        reader.start(command(stage, java.settings(way), "consume", way.topic))
        pass_record(reader)
        kept = Path(shutil.copy(java.token_file, stage.folder / "old.token"))
        old = [*java.settings(way), f"sasl.oauthbearer.token.endpoint.url={kept.as_uri()}"]
        stage.issuer.make_key()
        stage.secrets.add(token := stage.issuer.token(way.user))
        java.token_file.write_text(token)
        stage.issuer.publish()
        await_equal("brokers that take the old token", takers_of_old_token, 0)
        time.sleep(SESSION_SECONDS)
        pass_record(reader)


def check_command(stage):
    with step("ballast comes in by each way, with Java's names and with librdkafka's"):
        check_ways(stage)
    with step("it names a wrong protocol, password, token or certificate, and a lack of rights"):
        check_protocols(stage)
        check_credentials(stage)
        check_rights(stage)
    with step("it takes a new token from its file, when the issuer has replaced its key"):
        check_new_token(stage)
