"""The listeners with TLS and with logins, which both sides are given alike."""

import subprocess
from pathlib import Path

from bench.sides import KAFKA, System
from local_cluster.cluster import CHECKOUT

LISTENERS = ("SSL", "SASL_SSL")
PROTOCOL, CIPHER = "TLSv1.3", "TLS_AES_128_GCM_SHA256"
USER, PASSWORD = "bench", "a-password-for-the-benchmark"

KAFKA_LOGIN_MODULES = {
    "scram-sha-256": "scram.ScramLoginModule required",
    "plain": f'plain.PlainLoginModule required user_{USER}="{PASSWORD}"',
}
KAFKA_SETTINGS = (
    "ssl.keystore.type=PKCS12",
    # With its default of 50, a burst would measure TCP's retransmissions.
    "socket.listen.backlog.size=4096",
    *(
        f"listener.name.sasl_ssl.{mechanism}.sasl.jaas.config="
        f"org.apache.kafka.common.security.{module};"
        for mechanism, module in KAFKA_LOGIN_MODULES.items()
    ),
)


def settings(system: System, keys: Path) -> list[str]:
    """Makes the folder `keys` if it is missing. RSA is the kind that costs a server most."""
    if not keys.exists():
        subprocess.run([CHECKOUT / "scripts/certificates", keys, "--key", "rsa"], check=True)
    return [
        f"ssl.keystore.location={keys}/broker.p12",
        "ssl.keystore.password=ballast",
        f"ssl.enabled.protocols={PROTOCOL}",
        f"ssl.cipher.suites={CIPHER}",
        "sasl.enabled.mechanisms=SCRAM-SHA-256,PLAIN",
        *(KAFKA_SETTINGS if system is KAFKA else ()),
    ]
