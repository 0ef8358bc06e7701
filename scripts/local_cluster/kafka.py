"""Runs an Apache Kafka cluster on this machine's loopback address, to compare Ballast with.

The controllers run inside the first brokers, which is Kafka's leanest form.
"""

import base64
import os
import socket
import struct
import subprocess
import uuid
from collections.abc import Sequence
from pathlib import Path

from local_cluster import command_line
from local_cluster.cluster import CHECKOUT, Cluster, kill, run_installer
from local_cluster.node import ClusterError, Node, Settings, wait_until
from local_cluster.plan import HOST

SERVE_SECONDS = 300

# Those of Kafka's own start script. KAFKA_HEAP_OPTS replaces the heap's size, as it does there.
JVM_FLAGS = [
    os.environ.get("KAFKA_HEAP_OPTS", "-Xms1G -Xmx1G"),
    "-XX:+UseG1GC",
    "-XX:MaxGCPauseMillis=20",
    "-XX:InitiatingHeapOccupancyPercent=35",
    "-XX:+ExplicitGCInvokesConcurrent",
    "-XX:MaxInlineLevel=15",
    "-Dorg.slf4j.simpleLogger.defaultLogLevel=info",
    "-Dorg.slf4j.simpleLogger.showDateTime=true",
    "-Dorg.slf4j.simpleLogger.dateTimeFormat=HH:mm:ss.SSS",
]


def brokers_known_to(broker: Node) -> int:
    """Asks with Metadata v1 and no topics, whose answer opens with the count of brokers."""
    broker.check_alive()
    request = struct.pack(">hhihi", 3, 1, 0, -1, 0)
    try:
        with socket.create_connection((HOST, broker.ports[0]), timeout=2) as connection:
            connection.sendall(struct.pack(">i", len(request)) + request)
            with connection.makefile("rb") as answer:
                return int(struct.unpack(">iii", answer.read(12))[2])
    except (OSError, struct.error):
        return 0


class KafkaCluster(Cluster):
    def make_nodes(self) -> list[Node]:
        plan = self.plan
        if plan.controllers > plan.brokers:
            raise ClusterError("each controller runs inside a broker: lower --controllers")
        return [
            Node(
                self.folder,
                "broker",
                n,
                [plan.client_port(n), plan.controller_port(n), *plan.listener_ports(n)],
            )
            for n in range(1, plan.brokers + 1)
        ]

    def own_settings(self, node: Node) -> Settings:
        factor = min(3, self.plan.brokers)
        clients = self.plan.client_listeners(node.number)
        quorum = f"CONTROLLER://{HOST}:{self.plan.controller_port(node.number)}"
        is_voter = node.number <= self.plan.controllers
        return {
            "process.roles": "broker,controller" if is_voter else "broker",
            "listeners": f"{clients},{quorum}" if is_voter else clients,
            "advertised.listeners": clients,
            "controller.listener.names": "CONTROLLER",
            "listener.security.protocol.map": ",".join(
                ["CONTROLLER:PLAINTEXT", *(f"{p}:{p}" for p in ("PLAINTEXT", *self.plan.listeners))]
            ),
            "controller.quorum.voters": self.plan.voters(),
            "default.replication.factor": factor,
            "min.insync.replicas": (factor + 1) // 2,
            "offsets.topic.replication.factor": factor,
            "transaction.state.log.replication.factor": factor,
            "transaction.state.log.min.isr": (factor + 1) // 2,
        }

    def install(self) -> Path:
        return run_installer("kafka/install")

    def format(self, nodes: Sequence[Node]) -> None:
        id_file = self.folder / "cluster-id"
        if not id_file.exists():
            # The first letter keeps the id from starting with a dash, which would make it a flag.
            id_file.write_text("A" + base64.urlsafe_b64encode(uuid.uuid4().bytes).decode()[1:22])
        command = [str(self.programs / "bin/kafka-storage.sh"), "format", "-t", id_file.read_text()]
        jobs = [
            subprocess.Popen([*command, "-c", node.settings_file], stdout=subprocess.DEVNULL)
            for node in nodes
        ]
        statuses = [job.wait() for job in jobs]
        if any(statuses):
            raise ClusterError("could not format the data folders")

    def launch(self, node: Node) -> None:
        command = [self.programs / "bin/kafka-run-class.sh", "kafka.Kafka", node.settings_file]
        node.launch([str(word) for word in command], {"KAFKA_OPTS": " ".join(JVM_FLAGS)})

    def await_serving(self) -> None:
        def all_know_each_other() -> bool:
            return all(brokers_known_to(node) == len(self.nodes) for node in self.nodes)

        if not wait_until(all_know_each_other, SERVE_SECONDS, pause_seconds=0.05):
            raise ClusterError(f"the cluster does not serve; see {self.folder}/*/log")

    def down(self) -> None:
        """A controlled shutdown needs a quorum, which the last nodes to stop would not have."""
        kill(self.nodes)


def main(arguments: list[str]) -> int:
    folder = CHECKOUT / "build/kafka-cluster"
    parser = command_line.make_parser("scripts/kafka/cluster", __doc__, folder, {})
    args = command_line.parse(parser, arguments)
    status = command_line.run_verb(KafkaCluster, args)
    if args.verb == "up":
        plan = command_line.existing(KafkaCluster, args.dir).plan
        print(f"Kafka serves on {plan.bootstrap_servers()}")
    return status


if __name__ == "__main__":
    command_line.exit_with(main)
