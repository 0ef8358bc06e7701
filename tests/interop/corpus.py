"""Lines of this machine's text files, as many bytes of them as a test wants."""

import os
from pathlib import Path

from tests.interop.stage import expect

# Well inside every client's default limit on a record.
MAX_LINE_BYTES = 500_000


def text_of(path):
    """Empty unless the file is text that Java's console producer passes on unchanged."""
    try:
        if path.is_symlink() or not path.is_file():
            return b""
        with path.open("rb") as file:
            head = file.read(1024)
            text = b"" if b"\0" in head else head + file.read()
        text.decode()
    except (OSError, UnicodeDecodeError):
        return b""
    return text


def lines_under(source):
    """The lines of each file in turn. Empty ones are left out, since kcat skips them."""
    for folder, subfolders, names in os.walk(source):
        subfolders.sort()
        for name in sorted(names):
            lines = text_of(Path(folder, name)).splitlines()
            yield [line for line in lines if 0 < len(line) <= MAX_LINE_BYTES]


def write_corpus(path, source, size):
    """Writes at least `size` bytes, starting over if `source` runs out. Returns the line count."""
    count = 0
    with path.open("wb") as corpus:
        while True:
            for lines in lines_under(source):
                for line in lines:
                    size -= corpus.write(line + b"\n")
                    count += 1
                    if size <= 0:
                        return count
            expect(count > 0, f"{source} holds no text files")
