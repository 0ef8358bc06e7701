"""Values that compress as real ones do: a shop's events, as lines of JSON."""

import json
import random
import string
from pathlib import Path

# Far more than a batch holds, so that no codec finds the same bytes twice.
CORPUS_BYTES = 8 << 20

ACTIONS = ("view", "view", "view", "search", "add_to_cart", "remove_from_cart", "checkout")
COUNTRIES = ("US", "US", "DE", "GB", "FR", "IN", "BR", "JP")
DEVICES = ("android", "iphone", "desktop", "tablet")


def write_corpus(path: Path) -> None:
    chance = random.Random(0)
    words = [
        "".join(chance.choices(string.ascii_lowercase, k=chance.randint(3, 9))) for _ in range(2000)
    ]
    time_ms = 1_700_000_000_000
    with path.open("w") as corpus:
        size = 0
        while size < CORPUS_BYTES:
            time_ms += chance.randrange(20)
            event = {
                "event_id": f"{chance.getrandbits(64):016x}",
                "timestamp": time_ms,
                "action": chance.choice(ACTIONS),
                "user": {"id": chance.randrange(100_000), "country": chance.choice(COUNTRIES)},
                "device": chance.choice(DEVICES),
                "page": "/products/" + "-".join(chance.choices(words, k=3)),
                "price": chance.randrange(100, 20_000) / 100,
                "quantity": chance.randint(1, 4),
                "is_signed_in": chance.random() < 0.7,
            }
            size += corpus.write(json.dumps(event, separators=(",", ":")) + "\n")
