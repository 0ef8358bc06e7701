"""Checks the objects in a build folder for what would keep the simulator from running them.

A whole cluster runs in one process under one seed. So outside platform/linux, the product has no
writable globals, and reaches clocks, files, sockets, threads and entropy only through platform/.
"""

import re
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

from structure.layers import LIBRARIES, PROGRAMS

FORBIDDEN_CALLS = {
    "the clock": r"time|times|clock|clock_\w+|gettimeofday|timespec_get|localtime(_r)?|mktime"
    r"|u?sleep|nanosleep|alarm|timer_create|timerfd_\w+|[gs]etitimer",
    "a file": r"f?open(at)?|freopen|fdopen|creat|close|p?(read|write)v?2?|fread|fgets|getline|lseek"
    r"|f(data)?sync|sync|syncfs|sync_file_range|f?truncate|(posix_)?fallocate|posix_fadvise"
    r"|[fl]?stat(at|x|v?fs)?|f?access(at)?|(rename|unlink|mkdir|link|symlink|readlink)(at2?)?"
    r"|remove|rmdir|(fd)?opendir|readdir|scandir|realpath|mmap|flock|fcntl|ioctl|dup[23]?|pipe2?"
    r"|mk[sd]temp|tmpfile|f?chmod|chdir|getcwd|syscall",
    "a socket": r"socket(pair)?|bind|listen|accept4?|connect|shutdown|send(to|m?msg|file)?"
    r"|recv(from|m?msg)?|[gs]etsockopt|get(addr|name)info|gethost\w+|p?poll|p?select|epoll_\w+"
    r"|eventfd",
    "a thread or process": r"(pthread|thrd|mtx|cnd|sem|sched)_\w+|v?fork|exec[lv]p?e?|posix_spawnp?"
    r"|system|popen|kill|signal|sigaction|getpid|getenv",
    "entropy": r"s?rand(om)?(_r)?|[a-z]rand48|getrandom|getentropy|arc4random\w*|RAND_\w+",
}

# The C library's headers turn some calls into variants such as `__read_chk` and `open64`.
CALL_PATTERNS = {
    what: re.compile(rf"(__)?({names})(64)?(_chk|_2)?") for what, names in FORBIDDEN_CALLS.items()
}

# Constants that hold pointers lie in .data.rel.ro, which only the loader writes.
WRITABLE_SECTION = re.compile(r"\.t?bss|\.t?data(?!\.rel\.ro)|\*COM\*")
SANITIZER_PREFIXES = ("__odr_asan", "__asan", ".L")


def symbols(object_file: Path) -> Iterator[tuple[str, str]]:
    """Each symbol's name and section."""
    table = subprocess.check_output(["nm", "--format=sysv", object_file], text=True)
    for row in table.splitlines():
        if "|" in row:
            name, *_, section = row.split("|")
            yield name.strip(), section.strip()


def findings(object_file: Path) -> Iterator[str]:
    for name, section in symbols(object_file):
        if section == "*UND*":
            for what, pattern in CALL_PATTERNS.items():
                if pattern.fullmatch(name):
                    yield f"reaches {what} through {name}(), not through platform/"
        elif WRITABLE_SECTION.match(section) and not name.startswith(SANITIZER_PREFIXES):
            yield f"has the writable global {name}"


def main(build: Path) -> str | None:
    objects = [
        path
        for folder in LIBRARIES + PROGRAMS
        for path in sorted((build / folder).rglob("*.o"))
        if not path.is_relative_to(build / "platform/linux")
    ]
    if not objects:
        return f"{build} holds no objects"
    lines = [f"{path.relative_to(build)} {found}" for path in objects for found in findings(path)]
    return "\n".join(lines) or None


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1])))
