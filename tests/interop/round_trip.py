"""Writes lines of real files through each client with each codec, and reads them back.

It compares every byte, checks the codec of the stored batches and that the replicas agree, and
deletes each topic when it is done. The times include the start of the client.
"""

import argparse
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from local_cluster.command_line import exit_with
from tests.interop import clients, segments, wire
from tests.interop.corpus import write_corpus
from tests.interop.stage import PATIENCE_SECONDS, Stage, await_equal, expect, run

CLIENTS = {kind.name: kind for kind in (clients.Kcat, clients.Librdkafka, clients.Console)}
COLUMNS = ("Client", "Codec", "Write, s", "Read, s", "Stored, MB", "Records in codec")

# A client slower than this is taken to hang.
SLOWEST_BYTES_PER_SECOND = 200_000


def print_row(cells):
    padded = (f"{cell:{max(len(title), 10)}}" for cell, title in zip(cells, COLUMNS, strict=True))
    print(f"| {' | '.join(padded)} |", flush=True)


class Trip:
    def __init__(self, stage, corpus, line_count, client, codec):
        self.stage = stage
        self.corpus = corpus
        self.line_count = line_count
        self.client = client
        self.codec = codec
        self.topic = f"{client.name}-{codec}"
        self.timeout = PATIENCE_SECONDS + corpus.stat().st_size // SLOWEST_BYTES_PER_SECOND

    def write(self):
        with self.corpus.open("rb") as lines:
            run(self.client.writer(self.topic, self.codec), stdin=lines, timeout=self.timeout)

    def read_back(self):
        command = self.client.reader(self.topic, self.line_count)
        with (
            (self.stage.folder / f"{self.topic}.errors").open("wb") as errors,
            subprocess.Popen(command, stdout=subprocess.PIPE, stderr=errors) as reader,
        ):
            try:
                run(["cmp", "-", self.corpus], stdin=reader.stdout, timeout=self.timeout)
                expect(reader.wait(PATIENCE_SECONDS) == 0, f"the reader of {self.topic} failed")
            finally:
                reader.kill()

    def inspect_replicas(self):
        """Returns the size of one, and the share of its records that are in the codec."""
        await_equal(
            f"records in the replicas of {self.topic}",
            lambda: segments.stored_record_counts(self.stage, self.topic),
            [self.line_count] * len(self.stage.brokers),
        )
        first, *others = (segments.stored_batches(each, self.topic) for each in self.stage.brokers)
        expect(all(other == first for other in others), f"the replicas of {self.topic} differ")

        # librdkafka sends a batch plain if compression would not shrink it.
        share = sum(each.record_count for each in first if each.codec == self.codec)
        share /= self.line_count
        codecs = {batch.codec for batch in first}
        is_right = share > 0.9 and codecs <= {self.codec, "none"}
        expect(is_right, f"{self.topic} holds {codecs}, and {share:.1%} in {self.codec}")
        return sum(batch.size for batch in first), share

    def make(self):
        wire.create_topic(self.stage, self.topic, 1)
        began = time.monotonic()
        self.write()
        write_seconds = time.monotonic() - began
        size, share = self.inspect_replicas()
        began = time.monotonic()
        self.read_back()
        read_seconds = time.monotonic() - began
        wire.delete_topic(self.stage, self.topic)

        figures = (f"{figure:.1f}" for figure in (write_seconds, read_seconds, size / 1e6))
        print_row((self.client.name, self.codec, *figures, f"{share:.2%}"))


def parse(arguments):
    parser = argparse.ArgumentParser(prog="tests/interop/round-trip", description=__doc__)
    add = parser.add_argument
    add("--bytes", type=int, default=10**9, help="for each trip (default: %(default)s)")
    add("--source", type=Path, default="/usr", help="where the files are (default: %(default)s)")
    add("--client", choices=CLIENTS, action="append", help="default: all")
    add("--codec", choices=segments.CODECS, action="append", help="default: all")
    add("--jobs", type=int, default=1, help="trips at a time (default: %(default)s)")
    args = parser.parse_args(arguments)
    if args.bytes < 100_000 or args.jobs < 1:
        parser.error("--bytes must be at least 100000, and --jobs at least 1")
    return args


def main(arguments):
    args = parse(arguments)
    with Stage() as stage:
        corpus = stage.folder / "corpus"
        line_count = write_corpus(corpus, args.source, args.bytes)
        print(f"{corpus.stat().st_size:,} bytes in {line_count:,} lines from {args.source}\n")
        print_row(COLUMNS)
        print_row(["---"] * len(COLUMNS))
        trips = [
            Trip(stage, corpus, line_count, CLIENTS[name](stage), codec)
            for codec in args.codec or segments.CODECS
            for name in args.client or CLIENTS
        ]
        pool = ThreadPoolExecutor(args.jobs)
        try:
            list(pool.map(Trip.make, trips))
        finally:
            pool.shutdown(cancel_futures=True)
    return 0


if __name__ == "__main__":
    exit_with(main)
