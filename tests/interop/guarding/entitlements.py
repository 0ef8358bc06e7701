"""`ballast format --user`, `user`, `acl` and `quota`, on a cluster that has ACLs from the start."""

import base64
import contextlib
import json
import os
import pty
import re
import stat
import subprocess
import termios
import tty
from functools import partial

from local_cluster.node import wait_until
from tests.interop.guarding.kafka_file import running
from tests.interop.guarding.programs import answer_after, attempt, expect_in, finish
from tests.interop.stage import PATIENCE_SECONDS, expect, step

PASSWORD = "open sesame, ünïcode"

# The command comes in by the first listener, as a super user, and kcat logs in on the second.
SETTINGS = """
process.roles=broker,controller
node.id=1
listeners=PLAINTEXT://127.0.0.1:{port},SASL_PLAINTEXT://127.0.0.1:{login_port}
controller.quorum.voters=1@127.0.0.1:{controller_port}
log.dirs={folder}/data
super.users=User:ANONYMOUS
offsets.topic.num.partitions=1
transaction.state.log.num.partitions=1
"""


class Site:
    def __init__(self, stage):
        # As in kafka_file.py.
        self.port = stage.cluster.plan.port + 70
        self.build = stage.build
        self.folder = stage.folder / "founded"
        self.folder.mkdir()
        self.settings = self.folder / "node.properties"
        self.cluster_file = self.folder / "cluster"
        ports = {"port": self.port, "login_port": self.port + 1, "controller_port": self.port + 2}
        self.settings.write_text(SETTINGS.format(folder=self.folder, **ports))

    def command(self, *words):
        reach = [f"--bootstrap-server=127.0.0.1:{self.port}", f"--timeout={PATIENCE_SECONDS}"]
        return [self.build / "ballast", *reach, *words]

    def ballast(self, *words, **expected):
        return finish(self.command(*words), **expected)

    def rows(self, group, *words):
        (table,) = json.loads(self.ballast(group, "list", "--json", *words)).values()
        return [tuple(row.values()) for row in table]

    def produces(self, user, password, mechanism="SCRAM-SHA-512"):
        login = {"security.protocol": "SASL_PLAINTEXT", "sasl.mechanism": mechanism}
        login |= {"sasl.username": user, "sasl.password": password}
        options = [f"-X{name}={value}" for name, value in login.items()]
        broker = f"127.0.0.1:{self.port + 1}"
        return (
            attempt(["kcat", "-b", broker, "-P", "-t", "orders", *options], "a\n").returncode == 0
        )


def typed(command, *lines):
    """Answers each prompt at a terminal. Returns the exit status, and all that was shown."""
    ours, theirs = pty.openpty()
    streams = dict.fromkeys(("stdin", "stdout", "stderr"), theirs)

    def is_unseen():
        return not termios.tcgetattr(ours)[tty.LFLAG] & termios.ECHO

    with subprocess.Popen(command, start_new_session=True, **streams) as process:
        os.close(theirs)
        shown, waiting = b"", list(lines)
        with contextlib.suppress(OSError):  # The terminal's other end has closed.
            while piece := os.read(ours, 1024):
                shown += piece
                if waiting and shown.endswith(b": "):
                    wait_until(is_unseen, PATIENCE_SECONDS)
                    os.write(ours, waiting.pop(0).encode() + b"\n")
    os.close(ours)
    return process.returncode, shown.decode()


def check_format(site):
    words = ("format", "--cluster-file", site.cluster_file, site.settings)
    form = partial(site.ballast, *words)
    for name in ("", "a;User:b", " a", "*", "ANONYMOUS", "a" * 256):
        form("--user", name, status=2, complaint="--user")
    form("--password-file", "x", status=2, complaint="needs --user")
    for text in ("", "\n", "a\nb\n", "a" * 1025, "a" + " " * 99999 + "b"):
        form("--user=admin", text=text, status=1, complaint="a password must")
    status, shown = typed(site.command(*words, "--user=admin"), PASSWORD, "a slip")
    expect(status == 1 and "differ" in shown and not site.cluster_file.exists(), shown)

    site.cluster_file.with_suffix(".draft").touch(0o644)
    status, shown = typed(site.command(*words, "--user=admin"), PASSWORD, PASSWORD)
    expect(status == 0 and "admin is the super user" in shown and "sesame" not in shown, shown)

    expect_in(
        form("--user=admin", text=f"\ufeff\r\n {PASSWORD} \r\n \r\n"), "Had already formatted"
    )
    form("--user=admin", text="other", status=1, complaint="another password")
    form("--user=root", text=PASSWORD, status=1, complaint="without that --user")


def check_users(site):
    site.ballast("topic", "create", "orders")
    for mechanism in ("SCRAM-SHA-256", "SCRAM-SHA-512"):
        expect(site.produces("admin", PASSWORD, mechanism), "the first user is no super user")

    user = partial(site.ballast, "user")
    expect_in(user("create", "ann", text="first"), "Created user ann")
    user("create", "ann", text="x", status=1, complaint="exists already")
    user("create", "ann", "--if-not-exists", text="x")
    user("password", "bob", text="x", status=1, complaint="no such user")
    user("create", "bob", "--iterations=1", status=2, complaint="from 4096 to 16384")
    file = site.folder / "ann.password"
    file.write_text(PASSWORD + "\n")
    user("password", "ann", "--password-file", file, "--iterations=5000")
    file.unlink()
    rows = site.rows("user", "ann")
    expect(rows == [("ann", f"SCRAM-SHA-{bits}", 5000) for bits in (256, 512)], rows)


def check_acls(site):
    acl = partial(site.ballast, "acl")
    expect(not site.produces("ann", PASSWORD), "a new user has rights")
    acl("allow", "ann", "produce", "consume", "--topic=ord*", "--group=app")
    expect(site.produces("ann", PASSWORD), "an allowed user cannot produce")
    acl("deny", "ann", "all", "--topic=orders", "--host=127.0.0.1")
    expect(not site.produces("ann", PASSWORD), "a denial does nothing")
    rows = site.rows("acl", "--topic=orders")
    prefix = [
        ("User:ann", "Allow", it, "Topic", "ord", "prefixed", "*") for it in ("Read", "Write")
    ]
    denial = ("User:ann", "Deny", "All", "Topic", "orders", "literal", "127.0.0.1")
    expect(rows == [*prefix, denial], rows)
    expect_in(acl("deny", "pods:shop", "all", "--topic=a"), 'Deny "User:pods:shop"')
    acl("remove", "User:pods:shop", "all", "--topic=a")

    misuse = partial(acl, "allow", "ann", status=2)
    misuse("--topic=a", complaint="no right is named")
    misuse("produce", complaint="give --topic")
    misuse("prodcue", "--topic=a", complaint='no right "prodcue"')
    misuse("produce", "--topic=a", "--group=g", complaint="applies to a Group")
    misuse("produce", "--topic=a", "--host=10.0.0.0/8", complaint="one numeric address")

    acl("remove", "ann", "produce", "--topic=ord", status=1, complaint="no ACL matches")
    expect_in(acl("remove", "ann", "produce", "--topic=ord*"), "Removed: Allow")
    acl("remove", "ann", status=1, complaint="not confirmed")
    late = partial(acl, "allow", "ann", "describe-configs", "--cluster")
    expect(answer_after(site.command("acl", "remove", "ann"), late, "yes\n")[0] == 0, "refused")
    rows = site.rows("acl")
    expect([row[2] for row in rows] == ["DescribeConfigs"], f"not just those shown went: {rows}")


def check_quotas(site):
    quota = partial(site.ballast, "quota")
    quota("set", "--user=ann", "--client-id=*", "producer_byte_rate=1e6", "request_percentage=0.5")
    quota("set", "--ip=::1", "connection_creation_rate=10")
    quota("set", "--user=ann", "producer_byte_rate=1MB", status=2, complaint="NAME=NUMBER")
    quota("set", "--ip=::1", "producer_byte_rate=1", status=2, complaint="not for an ip")
    quota("set", "producer_byte_rate=1", status=2, complaint="give --user")
    quota("delete", "--user=ann", "--client-id=*", "producer_byte_rate")
    rows = site.rows("quota", "--user=ann")
    expect(rows == [("ann", "*", None, "request_percentage", 0.5)], rows)
    quota("delete", "--user=ann", "--client-id=*")
    rows = site.rows("quota")
    expect(rows == [(None, None, "::1", "connection_creation_rate", 10)], rows)


def check_secrecy(site):
    record = re.search(r"first.user=(.*)", site.cluster_file.read_text())[1]
    salt = re.search(rb"[0-9a-z]{25}", base64.urlsafe_b64decode(record + "=="))[0]
    dump = site.ballast("metadata", "dump", "--controller-settings", site.settings)
    expect_in(dump, 'name="admin" credentials=[{mechanism=1 iterations=4096}')
    holders = set()
    for path in filter(lambda each: each.is_file(), site.folder.rglob("*")):
        content = path.read_bytes()
        expect(PASSWORD.encode() not in content, f"{path} has the password")
        if salt in content or record.encode() in content:
            holders.add(path.name)
            expect(stat.S_IMODE(path.stat().st_mode) == 0o600, f"others can read {path}")
    expect({"cluster", "first-user.secret", "quorum.db-wal"} <= holders, holders)


def check_entitlements(stage):
    site = Site(stage)
    with step("ballast format makes a first user"):
        check_format(site)
    with step("ballast manages users, ACLs and quotas"), contextlib.ExitStack() as stack:
        for program in ("controllerd", "brokerd"):
            log = site.folder / f"{program}.errors"
            stack.enter_context(running(site.build / program, site.settings, log))
        site.ballast("status", f"--wait={PATIENCE_SECONDS}")
        check_users(site)
        check_acls(site)
        check_quotas(site)
        check_secrecy(site)
        site.ballast("user", "delete", "ann", "bob", status=1, complaint="bob: there is no such")
        expect({row[0] for row in site.rows("user")} == {"admin"}, "ann was not deleted")
