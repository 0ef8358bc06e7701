"""The clients, each with its own words for a way in, and for a refusal."""

import contextlib

from tests.interop import clients
from tests.interop.player import Player
from tests.interop.securing.ways import OAUTHBEARER, PLAIN
from tests.interop.stage import PATIENCE_SECONDS, await_equal, expect

KEYSTORE_PASSWORD = "ballast"  # That of scripts/certificates.
LOGIN_MODULES = "org.apache.kafka.common.security"


def kafkas_reason(way):
    """What Kafka answers to a login that fails."""
    return {
        PLAIN: "Authentication failed: Invalid username or password",
        OAUTHBEARER: '{"status":"invalid_token"}',
    }.get(
        way.mechanism,
        "Authentication failed during authentication due to invalid credentials"
        f" with SASL mechanism {way.mechanism}",
    )


class Visitor:
    """Comes before a client of clients.py among a class's bases. These words are librdkafka's."""

    keystores = ("pem", "p12")
    renews_sessions = True
    visits_at_once = 3
    login_refusal = token_refusal = "SASL authentication error: {reason}"
    topic_refusal = "Topic authorization failed"
    group_refusal = "Group authorization failed"

    def supports(self, way):
        return way.keystore in ("", *self.keystores)

    def tls_settings(self, way):
        settings = {"ssl.ca.location": self.stage.authority}
        keystore = self.stage.keystore(way)
        if way.keystore == "pem":
            settings |= dict.fromkeys(("ssl.certificate.location", "ssl.key.location"), keystore)
        elif way.keystore:
            settings["ssl.keystore.location"] = keystore
            settings["ssl.keystore.password"] = KEYSTORE_PASSWORD
        return settings

    def login_settings(self, way):
        if way.has_password:
            return {"sasl.username": way.user, "sasl.password": way.secret}
        return {"sasl.oauthbearer.config": way.secret}

    def settings(self, way):
        settings = {
            "bootstrap.servers": self.stage.addresses(way.listener),
            "security.protocol": way.listener.protocol,
        }
        if way.listener.has_tls:
            settings |= self.tls_settings(way)
        if way.mechanism:
            settings |= {"sasl.mechanism": way.mechanism, **self.login_settings(way)}
        return [f"{name}={value}" for name, value in settings.items()]

    def _start(self, role, way, command):
        player = Player(self.stage, f"{self.name}.{way.name}.{role}-{next(self.stage.numbers)}")
        player.start(command)
        return player

    def start_producer(self, way, topic):
        return self._start("producer", way, self.sender(topic, *self.settings(way)))

    def start_consumer(self, way, topic, group):
        command = self.member(topic, group, "auto.offset.reset=earliest", *self.settings(way))
        return self._start("consumer", way, command)

    def echo(self, way, topic, group):
        """Sends a record, reads it in the group, and commits."""
        value = self.stage.new_value()
        with self.start_producer(way, topic) as producer:
            producer.feed([value])
            producer.end_input()
            expect(not producer.printed(), f"{producer.name} gave up")
        with self.start_consumer(way, topic, group) as consumer:
            await_equal(
                f"{consumer.name} has its record",
                lambda: value in consumer.printed(),
                True,
                consumer.check_alive,
            )
            consumer.stop()

    def expect_refusal(self, way, topic, group, words):
        """Some clients end at a refusal, and others go on trying."""
        is_of_group = words == self.group_refusal
        with (
            self.start_consumer(way, topic, group)
            if is_of_group
            else self.start_producer(way, topic)
        ) as player:
            with contextlib.suppress(BrokenPipeError):
                player.process.stdin.write(b"refused\n")
            player.process.stdin.close()
            await_equal(f"{player.name} says {words}", lambda: words in player.complaints(), True)


class Librdkafka(Visitor, clients.Librdkafka):
    """It sends its SCRAM nonce twice, as all did before 2.6.1."""

    renews_sessions = False

    def _start(self, role, way, command):
        """This release leaks on reading PKCS#12, for which a build with ASan would fail."""
        leniency = ("env", "ASAN_OPTIONS=detect_leaks=0") if way.keystore == "p12" else ()
        return super()._start(role, way, [*leniency, *command])


class ConfluentKafka(Visitor, clients.ConfluentKafka):
    pass


class FranzGo(Visitor, clients.FranzGo):
    keystores = ("pem",)
    login_refusal = token_refusal = "SASL_AUTHENTICATION_FAILED"
    topic_refusal = "TOPIC_AUTHORIZATION_FAILED"
    group_refusal = "GROUP_AUTHORIZATION_FAILED"


class KafkaPython(Visitor, clients.KafkaPython):
    """It logs in with bare frames, which have no place for an error or a session's lifetime."""

    keystores = ("pem",)
    renews_sessions = False
    login_refusal = "NoBrokersAvailable"
    token_refusal = "AuthenticationFailedError"
    topic_refusal = "TopicAuthorizationFailedError"
    group_refusal = "GroupAuthorizationFailedError"

    def tls_settings(self, way):
        own = ("ssl.certfile", "ssl.keyfile") if way.keystore else ()
        return {"ssl.cafile": self.stage.authority} | dict.fromkeys(own, self.stage.keystore(way))

    def login_settings(self, way):
        if way.has_password:
            return {"sasl.plain.username": way.user, "sasl.plain.password": way.secret}
        return {"token": way.secret}


class PinnedKafkaPython(KafkaPython):
    """It does not ask for ApiVersions, so its first request is the handshake."""

    def settings(self, way):
        return [*super().settings(way), "api.version=0.11.0"]


class Java(Visitor, clients.Java):
    """Its short visits are made in the JVM of Kafka's tools."""

    visits_at_once = 1
    login_refusal = token_refusal = "SaslAuthenticationException: {reason}"
    topic_refusal = "TopicAuthorizationException"
    group_refusal = "GroupAuthorizationException"

    @property
    def token_file(self):
        return self.stage.folder / "java.token"

    def tls_settings(self, way):
        settings = {"ssl.truststore.type": "PEM", "ssl.truststore.location": self.stage.authority}
        if way.keystore:
            settings["ssl.keystore.location"] = self.stage.keystore(way)
            settings["ssl.keystore.type"] = "PEM" if way.keystore == "pem" else "PKCS12"
        if way.keystore == "p12":
            settings["ssl.keystore.password"] = KEYSTORE_PASSWORD
        return settings

    def login_settings(self, way):
        if way.has_password:
            module = "plain.Plain" if way.mechanism == PLAIN else "scram.Scram"
            login = f'username="{way.user}" password="{way.secret}"'
            return {"sasl.jaas.config": f"{LOGIN_MODULES}.{module}LoginModule required {login};"}
        self.token_file.write_text(way.secret)
        bearer = f"{LOGIN_MODULES}.oauthbearer.OAuthBearer"
        return {
            "sasl.jaas.config": f"{bearer}LoginModule required;",
            "sasl.login.callback.handler.class": f"{bearer}LoginCallbackHandler",
            "sasl.oauthbearer.token.endpoint.url": self.token_file.as_uri(),
        }

    def _attempt(self, way, topic, group, settings):
        own = (f"group.id={group}", "auto.offset.reset=earliest", *self.settings(way), *settings)
        return self.stage.jvm().attempt(
            "Echo", (topic, self.stage.new_value(), *own), PATIENCE_SECONDS
        )

    def echo(self, way, topic, group, *settings):
        done = self._attempt(way, topic, group, settings)
        expect(done.returncode == 0, f"{self.name} failed as {way.name}:\n{done.stderr}")

    def expect_refusal(self, way, topic, group, words, *settings):
        done = self._attempt(way, topic, group, settings)
        is_refused = done.returncode != 0 and words in done.stderr
        expect(is_refused, f"{self.name} as {way.name} did not say {words}:\n{done.stderr}")


VISITORS = (Java, Librdkafka, ConfluentKafka, FranzGo, KafkaPython)
