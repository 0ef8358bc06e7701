"""What the Python programs share of the line protocol of tests/interop/clients.py."""

import os
import signal
import sys
import threading

stopping = threading.Event()


def values():
    return (line.removesuffix(b"\n") for line in sys.stdin.buffer)


def show(value):
    os.write(sys.stdout.fileno(), value + b"\n")


def main(send, follow):
    verb, topic, *settings = sys.argv[1:]
    signal.signal(signal.SIGTERM, lambda *_: stopping.set())
    {"send": send, "follow": follow}[verb](topic, dict(each.split("=", 1) for each in settings))


def as_keywords(settings):
    return {name.replace(".", "_"): value for name, value in settings.items()}
