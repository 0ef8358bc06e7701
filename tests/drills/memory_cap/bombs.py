"""Compressed records of under a megabyte that inflate as far as each codec can."""

import gzip
import struct

from tests.differential.codec import varint

MIB = 1 << 20


def gzip_bomb():
    return gzip.compress(bytes(64 * MIB)) * 16, 1024 * MIB


def snappy_bomb():
    """One literal, and then copies of 64 bytes."""
    copies = 340_000
    size = 1 + 64 * copies
    return varint(size) + bytes(2) + struct.pack("<BH", 63 << 2 | 2, 1) * copies, size


def lz4_bomb():
    """Each block is one literal, one match of nearly 4 MiB, and the literals that must end it."""
    steps, blocks = 16_000, 62
    block = b"\x1f\0\1\0" + b"\xff" * steps + b"\0\x50" + bytes(5)
    framed = struct.pack("<I", len(block)) + block
    return bytes.fromhex("04224d18607073") + framed * blocks + bytes(4), blocks * (25 + 255 * steps)


def zstd_bomb():
    """Blocks that repeat one byte."""
    size, blocks = 128 << 10, 65_536
    more, last = ((size << 3 | 2 | end).to_bytes(3, "little") + bytes(1) for end in (0, 1))
    return bytes.fromhex("28b52ffd0038") + more * (blocks - 1) + last, blocks * size


# Each gives its bytes, and the size that they inflate to.
BOMBS = {"gzip": gzip_bomb, "snappy": snappy_bomb, "lz4": lz4_bomb, "zstd": zstd_bomb}
