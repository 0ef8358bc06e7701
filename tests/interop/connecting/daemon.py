"""A process of Kafka Connect's runtime, as a worker or as MirrorMaker 2."""

from local_cluster.cluster import run_installer
from local_cluster.plan import HOST, PORT_SPAN
from tests.interop.player import Player
from tests.interop.stage import SMALL_JVM

# So that a dead worker's tasks move within seconds, and offsets are committed often.
QUICK = {
    "session.timeout.ms": 6000,
    "heartbeat.interval.ms": 1000,
    "scheduled.rebalance.max.delay.ms": 0,
    "offset.flush.interval.ms": 500,
    "plugin.discovery": "service_load",
}


class Daemon(Player):
    """Its REST server takes one of the last ports of the stage's span."""

    def __init__(self, stage, script, number, settings):
        super().__init__(stage, f"{script}-{number}")
        self.address = f"{HOST}:{stage.cluster.plan.port + PORT_SPAN - 1 - number}"
        settings = {**settings, "listeners": f"http://{self.address}"}
        path = stage.folder / f"{self.name}.properties"
        path.write_text("".join(f"{name}={value}\n" for name, value in settings.items()))
        program = run_installer("kafka/install", "3.9.2") / f"bin/{script}.sh"
        self.command = ["env", f"KAFKA_OPTS={' '.join(SMALL_JVM)}", program, path]

    def launch(self, *arguments):
        self.start([*self.command, *arguments])
