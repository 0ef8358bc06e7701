"""Checks that each of the given C files includes only the folders that it may use."""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

# A library may use those before it. A program may use every library, and no other program.
LIBRARIES = ("common", "protocol", "platform", "storage", "metadata", "net")
PROGRAMS = ("broker", "controller", "cli")

# Headers that would tie their includer to one implementation, and the places that may use them.
PRIVATE = {
    "platform/linux/": ("platform/linux/",),
    "event2/": ("platform/linux/",),
    "raft.h": ("controller/quorum/",),
    "pcre2.h": ("broker/pattern.c", "net/tls/principal.c"),
    "openssl/ssl.h": ("net/tls/", "platform/linux/web.c"),
    "jansson.h": ("cli/", "net/sasl/"),
    "sqlite3.h": ("controller/quorum/",),
}

INCLUDE = re.compile(r'\s*#\s*include\s*(?P<quote>["<])(?P<header>[^">]+)')


def usable_folders(folder: str) -> tuple[str, ...]:
    if folder in LIBRARIES:
        return LIBRARIES[: LIBRARIES.index(folder) + 1]
    return (*LIBRARIES, folder)


def objection(path: Path, header: str, *, is_ours: bool) -> str | None:
    for prefix, owners in PRIVATE.items():
        if header.startswith(prefix) and not any(map(path.is_relative_to, owners)):
            return f"only {' and '.join(owners)} may include {header}"
    if is_ours and header != "config.h":
        usable = usable_folders(path.parts[0])
        if header.partition("/")[0] not in usable or ".." in header:
            return f"{header} lies outside what {path.parts[0]}/ may use: {', '.join(usable)}"
    return None


def findings(path: Path) -> Iterator[str]:
    if path.parts[0] not in LIBRARIES + PROGRAMS:
        return
    for number, line in enumerate(path.read_text().splitlines(), start=1):
        include = INCLUDE.match(line)
        if include and (why := objection(path, include["header"], is_ours=include["quote"] == '"')):
            yield f"{path}:{number}: {why}"


if __name__ == "__main__":
    sys.exit("\n".join(found for name in sys.argv[1:] for found in findings(Path(name))) or None)
