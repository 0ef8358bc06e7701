"""Two workers of Kafka Connect copy a file to a topic exactly once, and the topic to a file."""

import http.client
import json

from tests.interop import clients, wire
from tests.interop.connecting.daemon import QUICK, Daemon
from tests.interop.stage import PATIENCE_SECONDS, await_equal, expect, step

TOPIC = "from-file"
LINES_PER_FEED = 50
TEXT_CONVERTER = "org.apache.kafka.connect.storage.StringConverter"


def worker_settings(stage):
    return {
        **QUICK,
        "bootstrap.servers": stage.bootstrap,
        "group.id": "workers",
        "exactly.once.source.support": "enabled",
        "key.converter": TEXT_CONVERTER,
        "value.converter": TEXT_CONVERTER,
        "consumer.isolation.level": "read_committed",
        "consumer.session.timeout.ms": 6000,
        "consumer.heartbeat.interval.ms": 1000,
        **{f"{kind}.storage.topic": f"connect-{kind}" for kind in ("config", "offset", "status")},
    }


def call(worker, method, path, body=None):
    """The answer, or None while the worker cannot give one."""
    worker.check_alive()
    connection = http.client.HTTPConnection(worker.address, timeout=PATIENCE_SECONDS)
    try:
        headers = {"Content-Type": "application/json"}
        connection.request(method, path, body and json.dumps(body), headers)
        response = connection.getresponse()
        text = response.read()
    except ConnectionError:
        return None
    finally:
        connection.close()
    expect(response.status != 400, f"{worker.name} refused {method} {path}: {text}")
    return json.loads(text or "{}") if response.status < 300 else None


class Pipeline:
    def __init__(self, stage, workers):
        self.stage = stage
        self.workers = workers
        self.source = stage.folder / "source.txt"
        self.sink = stage.folder / "sink.txt"
        self.lines = []
        self.source.touch()
        self.sink.touch()

    def _await_call(self, method, path, body=None):
        await_equal(
            f"{self.workers[0].name} has answered {method} {path}",
            lambda: call(self.workers[0], method, path, body) is not None,
            True,
        )

    def create(self):
        source = {
            "connector.class": "FileStreamSource",
            "file": str(self.source),
            "topic": TOPIC,
            "exactly.once.support": "required",
            "transaction.boundary": "interval",
            "topic.creation.default.partitions": "1",
            "topic.creation.default.replication.factor": "3",
        }
        sink = {"connector.class": "FileStreamSink", "file": str(self.sink), "topics": TOPIC}
        self._await_call("PUT", "/connectors/source/config", source)
        await_equal(
            "the source's topic", lambda: TOPIC in wire.topic_names(self.stage), True, self.feed
        )
        self._await_call("PUT", "/connectors/sink/config", sink)

    def delete(self):
        for name in ("source", "sink"):
            self._await_call("DELETE", f"/connectors/{name}")
        await_equal("connectors", lambda: call(self.workers[0], "GET", "/connectors"), [])

    def feed(self):
        self.check_tasks()
        lines = [f"line-{len(self.lines) + number}" for number in range(LINES_PER_FEED)]
        self.lines += lines
        with self.source.open("a") as file:
            file.write("".join(f"{line}\n" for line in lines))

    def _tasks(self, connector):
        status = call(self.workers[0], "GET", f"/connectors/{connector}/status")
        return status["tasks"] if status else []

    def check_tasks(self):
        for task in self._tasks("source") + self._tasks("sink"):
            expect(task["state"] != "FAILED", f"a task has failed: {task.get('trace')}")

    def source_worker(self):
        address = self._tasks("source")[0]["worker_id"]
        return next(worker for worker in self.workers if worker.address == address)

    def await_copies(self):
        """A sink gets each record at least once."""
        self.feed()

        def count_missing():
            return len(set(self.lines) - set(self.sink.read_text().splitlines()))

        await_equal("lines that the sink lacks", count_missing, 0, self.check_tasks)
        strays = set(self.sink.read_text().splitlines()) - set(self.lines)
        expect(not strays, f"the sink got lines that the source never had: {strays}")
        values = [record.value for record in clients.Kcat(self.stage).records(TOPIC)]
        expect(values == self.lines, f"{len(self.lines)} lines became {len(values)} records")

    def count_aborted(self):
        return len(clients.Kcat(self.stage).records(TOPIC, "read_uncommitted")) - len(self.lines)


def check_worker_kill(pipeline):
    """The kill can come just after a commit, and then proves nothing."""
    for _ in range(5):
        victim = pipeline.source_worker()
        wire.await_open_transaction(pipeline.stage, TOPIC, pipeline.feed)
        victim.kill()
        victim.launch()
        pipeline.workers.sort(key=lambda worker: worker is victim)
        pipeline.await_copies()
        if pipeline.count_aborted():
            return
    expect(False, "no kill left aborted records behind")


def check_workers(stage):
    with (
        Daemon(stage, "connect-distributed", 0, worker_settings(stage)) as first,
        Daemon(stage, "connect-distributed", 1, worker_settings(stage)) as second,
    ):
        pipeline = Pipeline(stage, [first, second])
        with step("two Connect workers run an exactly-once source, and a sink"):
            first.launch()
            second.launch()
            pipeline.create()
            pipeline.await_copies()
        with step("each line is in the topic once when the transaction's coordinator is killed"):
            coordinator = wire.await_open_transaction(stage, TOPIC, pipeline.feed)
            stage.control("kill", coordinator.name)
            pipeline.await_copies()
            stage.control("start", coordinator.name)
            wire.await_whole_isrs(stage, TOPIC)
        with step("and when the source's worker is killed in a transaction"):
            check_worker_kill(pipeline)
        with step("the connectors are deleted, and leave no transaction open"):
            pipeline.delete()
            wire.await_stability(stage)
