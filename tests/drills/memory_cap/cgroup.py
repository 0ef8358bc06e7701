"""A control group that caps a process's memory, under either version of the interface."""

import os
from pathlib import Path

MOUNT = Path("/sys/fs/cgroup")


class UnavailableError(Exception):
    pass


def figures(path):
    return {name: int(value) for name, value in map(str.split, path.read_text().splitlines())}


class Group:
    def __init__(self, parent):
        self.folder = parent / f"ballast-drill-{os.getpid()}"
        try:
            self.folder.mkdir()
        except OSError as error:
            raise UnavailableError(error) from error

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.folder.rmdir()

    def write(self, name, value):
        if (self.folder / name).exists():
            (self.folder / name).write_text(str(value))

    def number(self, name):
        return int((self.folder / name).read_text())

    def enclose(self, command):
        """The command, which is in the group from its first instruction."""
        return ["sh", "-c", 'echo $$ >"$0" && exec "$@"', self.folder / "cgroup.procs", *command]


class Version1(Group):
    def cap(self, size):
        self.write("memory.limit_in_bytes", size)
        self.write("memory.memsw.limit_in_bytes", size)
        self.write("memory.kmem.tcp.limit_in_bytes", size)  # Or sockets are not even counted.

    def usage(self):
        return {
            "process": figures(self.folder / "memory.stat")["rss"],
            "kernel": self.number("memory.kmem.usage_in_bytes"),
            "sockets": self.number("memory.kmem.tcp.usage_in_bytes"),
        }


class Version2(Group):
    def cap(self, size):
        self.write("memory.max", size)
        self.write("memory.swap.max", 0)

    def usage(self):
        stat = figures(self.folder / "memory.stat")
        return {"process": stat["anon"], "kernel": stat["slab"], "sockets": stat["sock"]}


def create():
    """As near below this process's own group as the interface allows."""
    lines = Path("/proc/self/cgroup").read_text().splitlines()
    own = {kind: path.lstrip("/") for _, kind, path in (line.split(":", 2) for line in lines)}
    if "memory" in own:
        return Version1(MOUNT / "memory" / own["memory"])
    folder = MOUNT / own.get("", "")
    for parent in (folder, *folder.parents):
        offered = parent / "cgroup.subtree_control"
        if offered.exists() and "memory" in offered.read_text().split():
            return Version2(parent)
    raise UnavailableError("no control group offers the memory controller")
