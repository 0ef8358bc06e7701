"""The brokers' listeners, and the ways in by them."""

import secrets
from dataclasses import dataclass, field

SESSION_SECONDS = 2
SCRAM_256, SCRAM_512 = "SCRAM-SHA-256", "SCRAM-SHA-512"
PLAIN, OAUTHBEARER = "PLAIN", "OAUTHBEARER"


@dataclass(frozen=True)
class Listener:
    name: str
    protocol: str
    settings: dict = field(default_factory=dict)
    has_pkcs12: bool = False

    @property
    def has_tls(self):
        return self.protocol.endswith("SSL")


def tls_settings(version, client_auth):
    return {"ssl.enabled.protocols": f"TLSv{version}", "ssl.client.auth": client_auth}


BRIEF_SETTINGS = {
    "connections.max.reauth.ms": 1000 * SESSION_SECONDS,
    "sasl.oauthbearer.jwks.endpoint.refresh.ms": 1000,
}

MAIN = Listener("SASL_SSL", "SASL_SSL")  # The one of `scripts/cluster up --secure`.
FURTHER_LISTENERS = (
    TLS_12 := Listener("TLS12", "SSL", tls_settings("1.2", "none")),
    TLS_13 := Listener("TLS13", "SSL", tls_settings("1.3", "none"), has_pkcs12=True),
    MUTUAL_12 := Listener("MUTUAL12", "SSL", tls_settings("1.2", "required"), has_pkcs12=True),
    MUTUAL_13 := Listener("MUTUAL13", "SSL", tls_settings("1.3", "required")),
    OPEN := Listener("OPEN", "PLAINTEXT"),
    CLEAR := Listener("CLEAR", "SASL_PLAINTEXT", {"sasl.enabled.mechanisms": SCRAM_256}),
    BRIEF := Listener("BRIEF", "SASL_SSL", BRIEF_SETTINGS),
)


@dataclass(frozen=True)
class Way:
    """Its user has rights only to the topics and groups whose names begin with `name` and a dot."""

    name: str
    listener: Listener
    mechanism: str = ""
    keystore: str = ""  # The suffix of the client's own.
    secret: str = field(default_factory=lambda: secrets.token_hex(12))  # A password or a token.

    @property
    def user(self):
        return self.name if self.mechanism or self.keystore else "ANONYMOUS"

    @property
    def has_password(self):
        return self.mechanism in (PLAIN, SCRAM_256, SCRAM_512)

    @property
    def topic(self):
        return self.own("records")

    def own(self, name):
        return f"{self.name}.{name}"


def every_way(issuer):
    ways = (
        Way("tls-12", TLS_12),
        Way("tls-13", TLS_13),
        Way("mutual-12", MUTUAL_12, keystore="pem"),
        Way("mutual-13", MUTUAL_13, keystore="pem"),
        Way("mutual-pkcs12", MUTUAL_13, keystore="p12"),
        Way("plain", MAIN, PLAIN),
        Way("scram-256", MAIN, SCRAM_256),
        Way("scram-512", MAIN, SCRAM_512),
        Way("bearer", MAIN, OAUTHBEARER, secret=issuer.token("bearer")),
        Way("clear", CLEAR, SCRAM_256),
        Way("brief", BRIEF, SCRAM_512),
    )
    return {way.name: way for way in ways}
