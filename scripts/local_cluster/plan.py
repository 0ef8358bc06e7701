"""The shape and settings of a local cluster, which its folder remembers between runs."""

import json
from dataclasses import asdict, dataclass, field
from pathlib import Path

from local_cluster.node import ClusterError

HOST = "127.0.0.1"
FILE_NAME = "plan.json"

# Each kind of port has its own range above the first, and all lie within a hundred of it.
INTERNAL_PORT_OFFSET = 20
CONTROLLER_PORT_OFFSET = 50
PORT_SPAN = 100
MAX_BROKERS = INTERNAL_PORT_OFFSET


@dataclass(frozen=True)
class Plan:
    brokers: int = 3
    controllers: int = 3
    port: int = 9092
    settings: dict[str, str] = field(default_factory=dict)

    @staticmethod
    def load(folder: Path) -> "Plan | None":
        try:
            return Plan(**json.loads((folder / FILE_NAME).read_text()))
        except FileNotFoundError:
            return None
        except (ValueError, TypeError) as error:
            raise ClusterError(f"{folder / FILE_NAME} is damaged: {error}") from error

    def save(self, folder: Path) -> None:
        draft = folder / f"{FILE_NAME}.draft"
        draft.write_text(json.dumps(asdict(self), indent=2) + "\n")
        draft.replace(folder / FILE_NAME)

    def check(self, earlier: "Plan | None") -> None:
        """Refuses a shape that cannot run, or that would strand the data of `earlier`."""
        if not 1 <= self.brokers <= MAX_BROKERS:
            raise ClusterError(f"--brokers must be from 1 to {MAX_BROKERS}")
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

    def internal_port(self, number: int) -> int:
        return self.client_port(number) + INTERNAL_PORT_OFFSET

    def controller_port(self, number: int) -> int:
        return self.client_port(number) + CONTROLLER_PORT_OFFSET

    def bootstrap_servers(self) -> str:
        return ",".join(f"{HOST}:{self.client_port(n)}" for n in range(1, self.brokers + 1))

    def voters(self) -> str:
        numbers = range(1, self.controllers + 1)
        return ",".join(f"{n}@{HOST}:{self.controller_port(n)}" for n in numbers)
