"""A case, and what it is run with: one side, one version of its API, and names of its own."""

import time
from dataclasses import dataclass

from local_cluster.node import ClusterError, wait_until
from tests.differential.batches import batch
from tests.differential.normal_form import Normalizer, walk
from tests.differential.side import APIS, CLOSED, PATIENCE_SECONDS

TIMEOUT_MS = PATIENCE_SECONDS * 1000

# Records' timestamps count from here, on both sides.
THEN = int(time.time()) * 1000

CASES = []


@dataclass(frozen=True)
class Case:
    api: str
    play: object
    versions: range
    is_alone: bool

    @property
    def name(self):
        return self.play.__name__


def case(api, since=0, until=99, alone=False):
    """Runs the function at each advertised version in the range. `alone`: while no other runs."""

    def register(play):
        CASES.append(Case(api, play, range(since, until + 1), alone))
        return play

    return register


@dataclass(frozen=True)
class Topic:
    name: str
    id: bytes

    def named(self, key="name", **fields):
        """For a request, whose version takes either the name or the id."""
        return {key: self.name, "topic_id": self.id, **fields}


def errors_in(answer):
    if answer == CLOSED:
        return {"closed"}
    return {each["error_code"] for each in walk(answer) if each.get("error_code")}


def succeeds(answer):
    return not errors_in(answer)


class Scene:
    """`ask` sets the scene, and `check` also keeps the answer, to compare with the other side's."""

    def __init__(self, side, api, version, run_prefix, own_prefix):
        self.side = side
        self.api = api
        self.version = side.nearest_version(api, version)
        self.transcript = {}
        self._run_prefix = run_prefix
        self._prefix = run_prefix + own_prefix
        self._normalizer = Normalizer(side, self._prefix, run_prefix)

    def name(self, suffix):
        return self._prefix + suffix

    def send(self, api=None, to=1, version=None, **request):
        """By default it is the case's API. Another is sent at its newest version."""
        layout = APIS[api] if api else self.api
        if version is None and api:
            version = self.side.nearest_version(layout, layout.versions.last)
        return self.side.send(to, layout, self.version if version is None else version, request)

    def ask(self, api=None, until=None, **request):
        """With `until`, it asks again until the answer is such, since news takes time to spread."""
        answer = None

        def is_ready():
            nonlocal answer
            answer = self.send(api, **request).answer()
            return until is None or until(answer)

        if not wait_until(is_ready, PATIENCE_SECONDS / 2, pause_seconds=0.1):
            raise ClusterError(f"{api or self.api.title} still answers {self._brief(answer)}")
        self._normalizer.learn_ids(answer)
        return answer

    def _brief(self, answer):
        return str(self._normalizer.apply(answer))[:600]

    def do(self, api, **request):
        answer = self.ask(api, **request)
        if not succeeds(answer):
            raise ClusterError(f"{api} answered {self._brief(answer)}")
        return answer

    def keep(self, label, answer, **view):
        """`view` is for Normalizer.apply."""
        if label in self.transcript:
            raise KeyError(f"two answers are called {label}")
        self.transcript[label] = self._normalizer.apply(answer, **view)
        return answer

    def check(self, label, api=None, own_only=False, placed=False, **request):
        return self.keep(label, self.ask(api, **request), own_only=own_only, placed=placed)

    def absent_topic(self):
        topic = Topic(self.name("absent"), bytes(range(1, 17)))
        self._normalizer.learn_ids(topic.named())
        return topic

    def topic(self, suffix="topic", on=((1,),), settings=None):
        """`on` has the replicas of each partition."""
        return self._create(self.name(suffix), on, settings or {})

    def _create(self, name, on, settings):
        wish = {
            "name": name,
            "num_partitions": -1,
            "replication_factor": -1,
            "assignments": [{"partition_index": i, "broker_ids": ids} for i, ids in enumerate(on)],
            "configs": [{"name": key, "value": value} for key, value in settings.items()],
        }
        topic = Topic(name, self.do("CreateTopics", topics=[wish])["topics"][0]["topic_id"])
        self.await_topic(name, [ids[0] for ids in on])
        return topic

    def await_topic(self, name, leaders=()):
        for broker_id in self.side.brokers:
            wanted = {"topics": [{"name": name}], "allow_auto_topic_creation": False}
            self.ask("Metadata", to=broker_id, until=succeeds, **wanted)
        for index, leader in enumerate(leaders):
            wanted = [{"name": name, "partitions": [{"partition_index": index, "timestamp": -1}]}]
            self.ask("ListOffsets", to=leader, until=succeeds, replica_id=-1, topics=wanted)

    def produce(self, topic, *batches, to=1, index=0):
        for records in batches:
            data = topic.named(partitions=[{"index": index, "records": records}])
            self.do("Produce", to=to, acks=-1, timeout_ms=TIMEOUT_MS, topics=[data])

    def sample(self):
        """A topic that no case may change. Broker 1 leads partition 0, follows 1 and lacks 2.

        Only partition 0 has records, in the batches 0-2, 3-4 and 5.
        """

        def sample():
            topic = self._create(self._run_prefix + "sample", [(1, 2), (2, 1), (3, 2)], {})
            self.produce(
                topic,
                batch([THEN, THEN + 20, THEN + 10]),
                batch([THEN + 30, THEN + 90], "gzip"),
                batch([THEN + 50]),
            )
            return topic

        topic = self.side.shared(sample)
        self._normalizer.learn_ids(topic.named())
        return topic

    def coordinator(self, group):
        """Its broker id, once that is ready to answer for the group."""
        found = self.ask("FindCoordinator", until=succeeds, coordinator_keys=[group])
        broker_id = found["coordinators"][0]["node_id"]
        wanted = [{"group_id": group, "topics": []}]
        self.ask("OffsetFetch", to=broker_id, until=succeeds, groups=wanted)
        return broker_id
