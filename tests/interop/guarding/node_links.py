"""Links between nodes over TLS, and the rotation of the secret as the manual gives it."""

import contextlib
import re
import shutil
import socket
import ssl
import subprocess

from tests.interop.guarding.command import await_status
from tests.interop.guarding.programs import ballast, expect_in, finish
from tests.interop.stage import PATIENCE_SECONDS, Stage, await_equal, expect, step

RECORDS_PER_ROUND = 20
RECORDS_MAX = 100_000


def rotation(stage, *more):
    cluster_file = str(stage.cluster.folder / "cluster-file")
    return stage.cluster.command("secret", "rotate", "--cluster-file", cluster_file, *more)


def logs(stage):
    return "".join(node.log.read_text() for node in stage.cluster.nodes)


def secrets_in(cluster_file):
    return re.findall(r"(?m)^(?:\w+\.)?secret=(\w+)$", cluster_file.read_text())


def settings_of_copy(stage):
    """The settings of a process that has a copy of a controller's key, as it is now."""
    node = stage.cluster.node("controller-1")
    data = stage.folder / "copy"
    data.mkdir()
    for file in ("meta.properties", "cluster.secret"):
        shutil.copy(node.data / file, data)
    path = stage.folder / "copy.properties"
    path.write_text(node.settings_file.read_text().replace(str(node.data), str(data)))
    return path


def await_logged(stage, text):
    await_equal(f"a line with {text!r}", lambda: text in logs(stage), True)


def check_stranger(stage):
    with step("a TLS client without the secret is refused, and the log says why"):
        context = ssl.create_default_context()
        address = ("127.0.0.1", stage.cluster.plan.internal_port(1))
        with socket.create_connection(address, PATIENCE_SECONDS) as connection:
            try:
                context.wrap_socket(connection, server_hostname="localhost").close()
            except ssl.SSLError:
                await_logged(stage, "it offered no key")
            else:
                expect(False, "TLS was established without the secret")


def check_rotation_under_load(stage):
    with step("a rotation under load fails no write, and shuts out the old secret"):
        cluster_file = stage.cluster.folder / "cluster-file"
        thief = settings_of_copy(stage)
        known = secrets_in(cluster_file)
        ballast(stage, "topic", "create", "rotated", "--partitions", 3)
        produce = stage.cluster.command("produce", "rotated")
        written = 0
        with subprocess.Popen(
            produce, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
        ) as producer:
            with subprocess.Popen(rotation(stage), stdout=subprocess.PIPE, text=True) as rotator:
                while rotator.poll() is None and written < RECORDS_MAX:
                    producer.stdin.write("record\n" * RECORDS_PER_ROUND)
                    producer.stdin.flush()
                    written += RECORDS_PER_ROUND
                    with contextlib.suppress(subprocess.TimeoutExpired):
                        rotator.wait(0.002)
                said = rotator.communicate(timeout=PATIENCE_SECONDS)[0]
            said += producer.communicate(timeout=PATIENCE_SECONDS)[0]
        expect(rotator.returncode == 0 and producer.returncode == 0, f"a failure: {said}")
        expect_in(said, "6 nodes use secret 2 alone")
        read = ballast(stage, "consume", "rotated", "--from", "start", "--until-end")
        expect(len(read.splitlines()) == written, f"{written} records were not all read back")
        expect("refused" not in logs(stage), "a link between nodes was refused or broken")
        dump = [stage.build / "ballast", "metadata", "dump", "--controller-settings", thief]
        finish(dump, status=3, complaint="missed a rotation")
        await_logged(stage, "it uses secret 1, and this side 2")

        known += secrets_in(cluster_file)
        expect(len(set(known)) == len(("old", "new")), "the cluster file has not one new secret")
        expect(not any(secret in said + logs(stage) for secret in known), "a secret was shown")
        for path in (cluster_file, stage.cluster.node("broker-1").data / "cluster.secret"):
            expect(path.stat().st_mode & 0o077 == 0, f"others can read {path}")


def check_interruption(stage):
    with step("a rotation that stops halfway is finished by running it again"):
        draft = stage.cluster.node("broker-2").data / "cluster.secret.draft"
        draft.mkdir()
        finish(rotation(stage), status=1, complaint="unfinished, so run this again: broker-2")
        expect_in(ballast(stage, "secret", "status"), "with 3 accepted too", "secret 2 alone")
        draft.rmdir()
        expect_in(finish(rotation(stage)), "Going on with the rotation", "secret 3 alone")


def check_absent_node(stage):
    with step("a node that is down holds a rotation up, or is left out and given the secret"):
        absent = stage.cluster.node("broker-3")
        cluster_file = stage.cluster.folder / "cluster-file"
        old_copy = shutil.copy(cluster_file, stage.folder / "old-copy")
        install = ("secret", "install", absent.settings_file, "--cluster-file")
        ballast(stage, *install, cluster_file, status=1, complaint="in use")
        stage.control("kill", absent.name)
        finish(rotation(stage, "--timeout", "0.5"), status=3, complaint="nothing was changed")
        finish(rotation(stage, "--without", "broker-9"), status=1, complaint="has no node")
        expect_in(finish(rotation(stage, "--without", absent.name)), "5 nodes use secret 4 alone")

        expect_in(ballast(stage, *install, cluster_file), "broker-3 now uses secret 4 alone")
        ballast(stage, *install, old_copy, status=1, complaint="an old copy")
        stage.control("start", absent.name)
        await_status(stage, [], 0, "healthy")


def check_node_links():
    with Stage("internal.security=tls") as stage:
        check_rotation_under_load(stage)
        check_stranger(stage)
        check_interruption(stage)
        check_absent_node(stage)
