"""The shape and settings of a local cluster, which its folder remembers between runs."""

import json
from dataclasses import asdict, dataclass, field
from pathlib import Path

from local_cluster.node import ClusterError, write_private

HOST = "127.0.0.1"
FILE_NAME = "plan.json"

# Each kind of port has its own range above the first, and all lie within a hundred of it.
INTERNAL_PORT_OFFSET = 20
CONTROLLER_PORT_OFFSET = 50
PORT_SPAN = 100
MAX_BROKERS = INTERNAL_PORT_OFFSET

# Further listeners for clients, each named after its protocol. Their ranges are shorter.
LISTENER_PORT_OFFSETS = {"SASL_PLAINTEXT": 70, "SSL": 80, "SASL_SSL": 90}
MAX_BROKERS_WITH_LISTENERS = 10


@dataclass(frozen=True)
class Plan:
    brokers: int = 3
    controllers: int = 3
    port: int = 9092
    settings: dict[str, str] = field(default_factory=dict)
    listeners: list[str] = field(default_factory=list)  # The further ones.
    secure: bool = False  # Then the first is SASL_SSL, and not PLAINTEXT.

    @staticmethod
    def load(folder: Path) -> "Plan | None":
        try:
            return Plan(**json.loads((folder / FILE_NAME).read_text()))
        except FileNotFoundError:
            return None
        except (ValueError, TypeError) as error:
            raise ClusterError(f"{folder / FILE_NAME} is damaged: {error}") from error

    def save(self, folder: Path) -> None:
        write_private(folder / FILE_NAME, json.dumps(asdict(self), indent=2) + "\n")

    def check(self, earlier: "Plan | None") -> None:
        """Refuses a shape that cannot run, or that would strand the data of `earlier`."""
        if not 1 <= self.brokers <= MAX_BROKERS:
            raise ClusterError(f"--brokers must be from 1 to {MAX_BROKERS}")
        if self.listeners and self.brokers > MAX_BROKERS_WITH_LISTENERS:
            raise ClusterError(f"--listener allows {MAX_BROKERS_WITH_LISTENERS} brokers at most")
        if self.secure and "SASL_SSL" in self.listeners:
            raise ClusterError("under --secure, the first listener is SASL_SSL already")
        if earlier and self.secure and not earlier.secure:
            raise ClusterError("this folder's cluster was made without --secure; use another --dir")
        if self.controllers not in (1, 3, 5):
            raise ClusterError("--controllers must be 1, 3 or 5")
        if not 1 <= self.port <= 65536 - PORT_SPAN:
            raise ClusterError(f"--port must be from 1 to {65536 - PORT_SPAN}")
        if earlier and (
            self.brokers < earlier.brokers
            or (self.controllers, self.port) != (earlier.controllers, earlier.port)
        ):
            raise ClusterError(
                f"this folder's cluster has --brokers {earlier.brokers} --controllers"
                f" {earlier.controllers} --port {earlier.port}, and can only gain brokers;"
                " use another --dir for another shape"
            )

    def client_port(self, number: int) -> int:
        return self.port + number - 1

    def listener_port(self, listener: str, number: int) -> int:
        return self.client_port(number) + LISTENER_PORT_OFFSETS[listener]

    def listener_ports(self, number: int) -> list[int]:
        return [self.listener_port(listener, number) for listener in self.listeners]

    def client_listeners(self, number: int) -> str:
        further = (f"{name}://{HOST}:{self.listener_port(name, number)}" for name in self.listeners)
        first = "SASL_SSL" if self.secure else "PLAINTEXT"
        return ",".join([f"{first}://{HOST}:{self.client_port(number)}", *further])

    def internal_port(self, number: int) -> int:
        return self.client_port(number) + INTERNAL_PORT_OFFSET

    def controller_port(self, number: int) -> int:
        return self.client_port(number) + CONTROLLER_PORT_OFFSET

    def bootstrap_servers(self) -> str:
        return ",".join(f"{HOST}:{self.client_port(n)}" for n in range(1, self.brokers + 1))

    def voters(self) -> str:
        numbers = range(1, self.controllers + 1)
        return ",".join(f"{n}@{HOST}:{self.controller_port(n)}" for n in numbers)
