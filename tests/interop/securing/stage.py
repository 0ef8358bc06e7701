"""The cluster of `scripts/cluster up --secure`, with more listeners and a user for each way in."""

import itertools
import re
import secrets
from dataclasses import replace

from local_cluster.ballast import BallastCluster
from local_cluster.cluster import CHECKOUT
from local_cluster.plan import HOST
from tests.interop.securing.issuer import Issuer
from tests.interop.securing.ways import FURTHER_LISTENERS, MAIN, every_way
from tests.interop.stage import PATIENCE_SECONDS, PATIENT_TIMERS, Stage, run

FURTHER_PORT_OFFSET = 60

SETTINGS = {
    "listener.security.protocol.map": ",".join(
        f"{each.name}:{each.protocol}" for each in (MAIN, *FURTHER_LISTENERS)
    ),
    "sasl.enabled.mechanisms": "PLAIN,SCRAM-SHA-256,SCRAM-SHA-512,OAUTHBEARER",
    "ssl.principal.mapping.rules": "RULE:^CN=(.*),O=Ballast$/$1/L",
    "group.initial.rebalance.delay.ms": "0",
    "offsets.topic.num.partitions": "3",
    "transaction.state.log.num.partitions": "3",
    **dict(timer.split("=") for timer in PATIENT_TIMERS),
}


class SecureCluster(BallastCluster):
    def __init__(self, folder, plan):
        super().__init__(folder, replace(plan, secure=True))

    def port_of(self, listener, number):
        if listener is MAIN:
            return self.plan.client_port(number)
        offset = FURTHER_PORT_OFFSET + FURTHER_LISTENERS.index(listener) * self.plan.brokers
        return self.plan.client_port(number) + offset

    def make_nodes(self):
        nodes = super().make_nodes()
        for node in nodes:
            if node.role == "broker":
                node.ports += [self.port_of(each, node.number) for each in FURTHER_LISTENERS]
        return nodes

    def own_settings(self, node):
        settings = super().own_settings(node)
        if node.role == "broker":
            for each in FURTHER_LISTENERS:
                settings["listeners"] += f",{each.name}://{HOST}:{self.port_of(each, node.number)}"
        return settings


class SecureStage(Stage):
    """`secrets` gathers all that must stay hidden."""

    cluster_kind = SecureCluster

    def __init__(self):
        super().__init__()
        self.certificates = self.cluster.credentials.certificates
        self.authority = self.certificates / "ca.crt"
        self.issuer = Issuer(self.folder)
        self.ways = every_way(self.issuer)
        self.secrets = {way.secret for way in self.ways.values()}
        self.numbers = itertools.count()

    def __enter__(self):
        owners = (way.user.upper() for way in self.ways.values() if way.keystore)
        self.renew_certificate("client", *owners)
        self.cluster.plan.settings.update(
            SETTINGS | self.issuer.broker_settings | self._listener_settings()
        )
        self.cluster.up(None)
        self.secrets.add(self.cluster.credentials.password_file.read_text().strip())
        cluster_file = (self.cluster.folder / "cluster-file").read_text()
        self.secrets.update(re.findall(r"^(?:secret|first\.user)=(.+)", cluster_file, re.MULTILINE))
        return self

    def _listener_settings(self):
        password, keystore = secrets.token_hex(12), self.certificates / "locked.p12"
        self.secrets.add(password)
        export = ["openssl", "pkcs12", "-export", "-in", self.certificates / "broker.pem"]
        run([*export, "-passout", "stdin", "-out", keystore], input=password)
        pkcs12 = {"ssl.keystore.location": keystore, "ssl.keystore.password": password}
        return {
            f"listener.name.{each.name.lower()}.{name}": str(value)
            for each in FURTHER_LISTENERS
            for name, value in (each.settings | (pkcs12 if each.has_pkcs12 else {})).items()
        }

    def renew_certificate(self, *clients):
        """Returns the brokers' new one."""
        options = (word for name in clients for word in ("--client", name))
        run([CHECKOUT / "scripts/certificates", self.certificates, *options])
        # This line of the key's PEM holds its private part.
        self.secrets.add((self.certificates / "broker.key").read_text().splitlines()[2])
        return (self.certificates / "broker.crt").read_text()

    def admit_users(self):
        for way in self.ways.values():
            if way.has_password:
                self.ballast("user", "create", way.user, input=way.secret)
            names = (f"--topic={way.own('*')}", f"--group={way.own('*')}")
            self.ballast("acl", "allow", way.user, "write", "read", *names)
        self.create_topics(*(way.topic for way in self.ways.values()))

    def create_topics(self, *names, partition_count=3):
        self.ballast("topic", "create", *names, f"--partitions={partition_count}")
        self.await_agreement()

    def await_agreement(self):
        """A broker answers a change once it has it, and so all those before it."""
        for broker in self.brokers:
            limit = f"producer_byte_rate={1 + next(self.numbers)}"
            through = f"--bootstrap-server={HOST}:{broker.ports[0]}"
            self.ballast("quota", "set", "--client-id=nobody", limit, through)

    def secrets_in(self, content):
        """Of a token, the signature is the secret."""
        return [each for each in self.secrets if each.rpartition(".")[2].encode() in content]

    def new_value(self):
        return f"record-{next(self.numbers)}"

    def keystore(self, way):
        return self.certificates / f"{way.user.upper()}.{way.keystore}"

    def addresses(self, listener):
        ports = (self.cluster.port_of(listener, broker.number) for broker in self.brokers)
        return ",".join(f"{HOST}:{port}" for port in ports)

    def ballast(self, *words, **options):
        """As the super user."""
        return run(self.cluster.command(*words, f"--timeout={PATIENCE_SECONDS}"), **options)

    def run_tool(self, name, *arguments):
        login = ("--command-config", self.cluster.credentials.java_file)
        return super().run_tool(name, *login, *arguments)
