"""An issuer of signed tokens, which serves its key set on loopback."""

import base64
import json
import subprocess
import threading
import time
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from local_cluster.plan import HOST
from tests.interop.stage import run

NAME = "interop-issuer"
AUDIENCE = "brokers"
TOKEN_SECONDS = 3600


def encoded(data):
    return base64.urlsafe_b64encode(data).decode().rstrip("=")


class KeySetHandler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(HTTPStatus.OK)
        self.end_headers()
        self.wfile.write(self.server.key_set)

    def log_message(self, *_):
        pass


class Issuer:
    """It serves until the program ends."""

    def __init__(self, folder):
        self.key = folder / "issuer.key"
        self.key_number = 0
        self.server = ThreadingHTTPServer((HOST, 0), KeySetHandler)
        self.make_key()
        self.publish()
        threading.Thread(target=self.server.serve_forever, daemon=True).start()
        self.broker_settings = {
            "sasl.oauthbearer.jwks.endpoint.url": f"http://{HOST}:{self.server.server_port}/keys",
            "sasl.oauthbearer.expected.issuer": NAME,
            "sasl.oauthbearer.expected.audience": AUDIENCE,
        }

    def make_key(self):
        """It signs the tokens from here on."""
        self.key_number += 1
        run(["openssl", "genrsa", "-out", self.key, "2048"])

    def publish(self):
        """Leaves only the latest key in the set."""
        modulus = run(["openssl", "rsa", "-in", self.key, "-noout", "-modulus"]).partition("=")[2]
        key = {"kty": "RSA", "e": "AQAB", "n": encoded(bytes.fromhex(modulus))}
        self.server.key_set = json.dumps({"keys": [key | {"kid": str(self.key_number)}]}).encode()

    def token(self, user, audience=AUDIENCE):
        now = int(time.time())
        header = {"alg": "RS256", "kid": str(self.key_number)}
        claims = {"iss": NAME, "aud": audience, "sub": user, "iat": now, "exp": now + TOKEN_SECONDS}
        text = ".".join(encoded(json.dumps(part).encode()) for part in (header, claims))
        sign = ["openssl", "dgst", "-sha256", "-sign", self.key]
        return f"{text}.{encoded(subprocess.check_output(sign, input=text.encode()))}"
