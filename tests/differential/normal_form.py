"""Takes out of an answer what must differ between two clusters, and nothing else."""

import time

from tests.differential.batches import take_apart
from tests.differential.codec import NO_UUID

# Drawn by the cluster. Each is replaced by a name that tells it from the others of its kind.
ID_KINDS = {
    "topic_id": "topic",
    "member_id": "member",
    "leader": "member",
    "producer_id": "producer",
    "session_id": "session",
}
NO_ID = (None, "", -1, NO_UUID)

TEXTS = {"error_message", "batch_index_error_message", "documentation", "log_dir"}
CLOCK_READINGS = {
    "log_append_time_ms",
    "last_fetch_timestamp",
    "last_caught_up_timestamp",
    "timestamp",
    "base_timestamp",
    "max_timestamp",
    "last_timestamp",
    "transaction_start_time_ms",
}
MEASURES = {"total_bytes", "usable_bytes", "finalized_features_epoch"}
SETS = {
    "isr_nodes",
    "offline_replicas",
    "adding_replicas",
    "removing_replicas",
    "partitions",
    "subscribed_topic_names",
    "unknown_state_filters",
}

# Kafka lists most things in the order of a hash table, so items are matched by the first of these
# that they have.
NAMES = ("name", "topic", "topic_name", "group_id", "key", "resource_name", "transactional_id")
IDENTITIES = (
    "source",
    *NAMES,
    "partition_index",
    "index",
    "partition",
    "node_id",
    "broker_id",
    "replica_id",
    "api_key",
    "member_id",
    "topic_id",
    "base_offset",
    "producer_id",
    "batch_index",
    "entity_type",
    "user",
)

STARTED_MS = time.time() * 1000


def walk(value):
    """Each struct in a message."""
    if isinstance(value, dict):
        yield value
    if isinstance(value, dict | list):
        for inner in value.values() if isinstance(value, dict) else value:
            yield from walk(inner)


def is_id(field, value):
    return field in ID_KINDS and value not in NO_ID and (field, value) != ("session_id", 0)


def name_of(struct):
    return next((struct[field] for field in NAMES if field in struct), None)


class Normalizer:
    """For the answers of one scene."""

    def __init__(self, side, prefix, run_prefix):
        self._side = side
        self._prefix = prefix
        self._run_prefix = run_prefix
        self._aliases = {kind: {} for kind in ID_KINDS.values()}
        self._own_only = self._placed = False

    def learn_ids(self, answer):
        for struct in walk(answer):
            for field, value in struct.items():
                if is_id(field, value):
                    known = self._aliases[ID_KINDS[field]]
                    name = name_of(struct) if field == "topic_id" else None
                    known.setdefault(value, f"id of {self._shorten(name) or len(known) + 1}")

    def apply(self, answer, own_only=False, placed=False):
        """
        `own_only` drops the topics, groups and transactions of other scenes. `placed` says that the
        cluster has chosen the brokers, so only their number counts.
        """
        self._own_only, self._placed = own_only, placed
        return self._struct(answer, is_top=True)

    def _shorten(self, text):
        return text and text.replace(self._prefix, "").replace(self._run_prefix, "")

    def _struct(self, struct, is_top=False):
        if is_top and self._own_only:
            struct = self._without_others(struct)
        if is_top:
            self.learn_ids(struct)
        return {field: self._field(struct, field, value) for field, value in struct.items()}

    def _without_others(self, struct):
        def is_own(item):
            return not isinstance(item, dict) or (name_of(item) or "").startswith(self._prefix)

        def sift(field, value):
            if field in ("topics", "groups", "config_resources", "transaction_states"):
                return [item for item in value if is_own(item)]
            return [self._without_others(item) for item in value] if field == "results" else value

        return {field: sift(field, value) for field, value in struct.items()}

    def _field(self, struct, field, value):
        if is_id(field, value):
            return self._aliases[ID_KINDS[field]].get(value, "an id")
        if field == "error_message" and not struct.get("error_code", True):
            return "no error"
        if field in TEXTS:
            return "a text" if value else "no text"
        if field in CLOCK_READINGS and STARTED_MS + 1000 < value < time.time() * 1000 + 1000:
            return "a time during the run"
        if field in MEASURES and value >= 0:
            return "a measure"
        if field == "cluster_id" and value == self._side.cluster_id:
            return "the cluster's"
        if field == "records" and value is not None:
            return self._items(take_apart(value))
        return self._of_brokers(struct, field, value) or self._plain(field, value)

    def _of_brokers(self, struct, field, value):
        """None for any other field."""
        brokers = self._side.brokers
        broker = brokers.get(struct.get("node_id", struct.get("broker_id")))
        if broker and field in ("host", "port", "rack") and value == broker[field]:
            return "that broker's"
        is_chosen = field == "controller_id" or (self._placed and field in ("node_id", "leader_id"))
        if is_chosen and value in brokers:
            return "a broker"
        if self._placed and field in ("replica_nodes", "isr_nodes"):
            return f"{len(brokers.keys() & set(value))} brokers"
        return None

    def _plain(self, field, value):
        if isinstance(value, dict):
            return self._struct(value)
        if isinstance(value, str):
            return self._shorten(value)
        if not isinstance(value, list):
            return value
        if all(isinstance(item, dict) for item in value):
            return self._items(value)
        items = [self._plain(field, item) for item in value]
        return sorted(items) if field in SETS else items

    def _items(self, structs):
        """As a dict, whose keys are in brackets. Those of the same identity are in their order."""
        items = {}
        for item in map(self._struct, structs):
            identity = next((item[field] for field in IDENTITIES if field in item), "")
            key = f"[{identity}]"
            while key in items:
                key += "'"
            items[key] = item
        return items
