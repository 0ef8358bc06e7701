"""One of the two clusters. It must have the brokers 1, 2 and 3."""

import socket
import struct
import threading

from local_cluster.node import ClusterError
from tests.differential.codec import client_apis, decode_response, encode_request

PATIENCE_SECONDS = 60
CORRELATION_ID = 7
CLOSED = {"connection": "closed"}
APIS = client_apis()


class Call:
    """A request on its way, on a connection of its own."""

    def __init__(self, address, api, version, request):
        self.api = api
        self.version = version
        self._socket = socket.create_connection(address, PATIENCE_SECONDS)
        self._socket.sendall(encode_request(api, version, CORRELATION_ID, request))

    def answer(self):
        with self._socket, self._socket.makefile("rb") as stream:
            try:
                size = stream.read(4)
            except ConnectionResetError:
                return CLOSED
            if not size:
                return CLOSED
            frame = stream.read(struct.unpack(">i", size)[0])
        return decode_response(self.api, self.version, CORRELATION_ID, frame)

    def hang_up(self):
        """Whatever it is sent is unread, so this is for a request that gets no answer."""
        self._socket.shutdown(socket.SHUT_WR)
        return self.answer()


class Side:
    def __init__(self, name, address):
        self.name = name
        self.advertised = {
            each["api_key"]: range(each["min_version"], each["max_version"] + 1)
            for each in Call(address, APIS["ApiVersions"], 0, {}).answer()["api_keys"]
        }
        cluster = Call(address, APIS["DescribeCluster"], 0, {}).answer()
        self.cluster_id = cluster["cluster_id"]
        self.brokers = {each["broker_id"]: each for each in cluster["brokers"]}
        if sorted(self.brokers) != [1, 2, 3]:
            raise ClusterError(f"{name} must have the live brokers 1, 2 and 3, and no others")
        self._lock = threading.Lock()
        self._shared = {}

    def nearest_version(self, api, version):
        versions = self.advertised[api.key]
        return min(max(version, versions[0]), versions[-1])

    def send(self, broker_id, api, version, request):
        broker = self.brokers[broker_id]
        return Call((broker["host"], broker["port"]), api, version, request)

    def shared(self, make):
        """What `make` returned the first time, for all cases to read."""
        with self._lock:
            if make.__name__ not in self._shared:
                self._shared[make.__name__] = make()
            return self._shared[make.__name__]
