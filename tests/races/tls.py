"""Load over TLS, while certificates are renewed and clients hang up at every point."""

import contextlib
import itertools
import random
import re
import ssl
from dataclasses import replace

from local_cluster.cluster import CHECKOUT
from local_cluster.plan import HOST
from tests.interop.guarding.frames import connect
from tests.interop.stage import await_equal, expect, run

RUDE_CONNECTIONS_MAX = 2000
THREADS = {"handshakes", "certificates", "network-1"}


class TlsLoad:
    def __init__(self, stage, make_requests):
        """Gives the brokers a listener with mutual TLS, from their next start."""
        self.stage = stage
        self.make_requests = make_requests
        self.papers = stage.folder / "certificates"
        plan = replace(stage.cluster.plan, listeners=["SSL"])
        self.ports = [plan.listener_port("SSL", broker.number) for broker in stage.brokers]
        self.renew_certificates()
        for broker in stage.brokers:
            lines = (
                f"listeners={plan.client_listeners(broker.number)}",
                f"ssl.keystore.location={self.papers}/broker.pem",
                f"ssl.truststore.location={self.papers}/ca.crt",
                "ssl.client.auth=required",
                "ssl.principal.mapping.rules=RULE:^CN=(.*?),.*$/$1/L",
            )
            text = re.sub(r"(?m)^listeners=.*\n", "", broker.settings_file.read_text())
            broker.settings_file.write_text(text + "\n".join(lines) + "\n")

    def renew_certificates(self):
        run([CHECKOUT / "scripts/certificates", self.papers])

    def kcat(self, *arguments, **options):
        settings = (
            "security.protocol=ssl",
            f"ssl.ca.location={self.papers}/ca.crt",
            f"ssl.keystore.location={self.papers}/client.p12",
            "ssl.keystore.password=ballast",
        )
        command = ["kcat", "-q", "-b", f"{HOST}:{self.ports[0]}", *(f"-X{s}" for s in settings)]
        return run([*command, *arguments], **options)

    def pass_lines(self, topic, lines):
        self.kcat("-P", "-t", topic, "-p", "0", input=lines)
        expect(self.kcat("-C", "-t", topic, "-p", "0", "-e") == lines, "TLS changed some records")

    def be_rude(self, port, is_over):
        """Hangs up after any flight of the handshake, or in the middle of a record."""
        chance = random.Random(port)
        context = ssl.create_default_context(cafile=self.papers / "ca.crt")
        context.load_cert_chain(self.papers / "client.pem")
        for _ in range(RUDE_CONNECTIONS_MAX):
            if is_over.wait(0.02):
                return
            incoming, outgoing = ssl.MemoryBIO(), ssl.MemoryBIO()
            session = context.wrap_bio(incoming, outgoing, server_hostname=HOST)
            with contextlib.suppress(OSError), connect(port) as connection:
                connection.settimeout(1)
                for _ in range(chance.randint(1, 3)):
                    with contextlib.suppress(ssl.SSLWantReadError):
                        session.do_handshake()
                        session.write(self.make_requests(chance))
                        records = outgoing.read()
                        connection.sendall(records[: chance.randint(1, 2 * len(records))])
                        break
                    connection.sendall(outgoing.read())
                    if chance.random() < 0.8:
                        incoming.write(connection.recv(1 << 16))

    def count_reloaded(self):
        logs = (broker.log.read_text(errors="replace") for broker in self.stage.brokers)
        return sum("has loaded new certificates" in log for log in logs)

    def run(self, lines):
        topics = (f"sealed-{number}" for number in itertools.count())
        self.renew_certificates()
        await_equal(
            "brokers with new certificates",
            self.count_reloaded,
            len(self.ports),
            meanwhile=lambda: self.pass_lines(next(topics), lines),
        )
