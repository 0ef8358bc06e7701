"""What `up --secure` keeps in a cluster's folder: certificates, and the first user's files."""

import secrets
import string
import subprocess
from pathlib import Path

from local_cluster.cluster import CHECKOUT
from local_cluster.node import ClusterError, Settings, as_properties, write_private
from local_cluster.plan import Plan

USER = "admin"
LOGIN_MODULES = {
    "SCRAM-SHA-512": "scram.ScramLoginModule",
    "SCRAM-SHA-256": "scram.ScramLoginModule",
    "PLAIN": "plain.PlainLoginModule",
}


def mechanism_for(plan: Plan) -> str:
    name = "sasl.enabled.mechanisms"
    enabled = plan.settings.get(f"listener.name.sasl_ssl.{name}") or plan.settings.get(name)
    for mechanism in LOGIN_MODULES:
        if not enabled or mechanism in enabled.upper():
            return mechanism
    raise ClusterError(f"{name} needs SCRAM or PLAIN, by which {USER} logs in")


class Credentials:
    def __init__(self, folder: Path) -> None:
        self.certificates = folder / "certificates"
        self.password_file = folder / f"{USER}.password"
        self.java_file = folder / "client.properties"
        self.librdkafka_file = folder / "kcat.conf"

    def broker_settings(self) -> Settings:
        return {
            "ssl.keystore.location": self.certificates / "broker.pem",
            "ssl.truststore.location": self.certificates / "ca.crt",
        }

    def prepare(self, plan: Plan, *, is_new: bool) -> None:
        if not (self.certificates / "client.pem").exists():
            command = [CHECKOUT / "scripts" / "certificates", self.certificates]
            if subprocess.run(command, check=False).returncode != 0:
                raise ClusterError("scripts/certificates failed")
        if not self.password_file.exists():
            if not is_new:
                raise ClusterError(f"put the password of {USER} back in {self.password_file}")
            write_private(self.password_file, secrets.token_hex(16) + "\n")
        self._write_client_files(plan)

    def _write_client_files(self, plan: Plan) -> None:
        password = self.password_file.read_text(encoding="utf-8-sig").strip(string.whitespace)
        quoted = password.replace("\\", "\\\\").replace('"', '\\"')
        mechanism = mechanism_for(plan)
        module = f"org.apache.kafka.common.security.{LOGIN_MODULES[mechanism]}"
        common: Settings = {
            "bootstrap.servers": plan.bootstrap_servers(),
            "security.protocol": "SASL_SSL",
            "sasl.mechanism": mechanism,
        }
        java = {
            **common,
            "sasl.jaas.config": f'{module} required username="{USER}" password="{quoted}";',
            "ssl.truststore.type": "PEM",
            "ssl.truststore.location": self.certificates / "ca.crt",
        }
        librdkafka = {
            **common,
            "sasl.username": USER,
            "sasl.password": password,
            "ssl.ca.location": self.certificates / "ca.crt",
        }
        if "listener.name.sasl_ssl.ssl.client.auth" in plan.settings:
            java["ssl.keystore.type"] = "PEM"
            java["ssl.keystore.location"] = self.certificates / "client.pem"
            librdkafka["ssl.key.location"] = self.certificates / "client.key"
            librdkafka["ssl.certificate.location"] = self.certificates / "client.crt"

        heading = f"# Rewritten by each `up`, with the password in {self.password_file.name}.\n"
        write_private(self.java_file, heading + as_properties(java))
        # kcat knows no escapes.
        lines = (f"{key}={value}\n" for key, value in librdkafka.items())
        write_private(self.librdkafka_file, heading + "".join(lines))
