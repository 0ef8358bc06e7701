"""Compares what an application wrote with what its input calls for."""

import itertools

from tests.drills.exactly_once.applications import GROUP, INPUT, OUTPUT
from tests.interop import clients, wire
from tests.interop.stage import expect


def size_of(result):
    return sum(map(len, result.values()))


def first_difference(result, right):
    """In words, or None."""
    for name in sorted(result.keys() | right.keys()):
        pairs = itertools.zip_longest(result.get(name, []), right.get(name, []))
        for place, (found, wanted) in enumerate(pairs):
            if found != wanted:
                return (
                    f"{size_of(result)} records where {size_of(right)} are right;"
                    f" number {place} of {name} is {found}, and should be {wanted}"
                )
    return None


def judge(workload):
    """Once the input has ended."""
    stage, application, reader = workload.stage, workload.application, workload.reader
    kcat = clients.Kcat(stage)
    inputs = kcat.records(INPUT)
    is_whole = sorted(each.value for each in inputs) == sorted(workload.fed)
    expect(is_whole, f"{INPUT} does not hold just the {len(workload.fed)} lines that it was sent")
    right = application.right_result(inputs)

    def has_finished():
        has_read_all = set(wire.lags(stage, GROUP, INPUT) or []) == {0}
        return has_read_all and len(reader.printed()) >= size_of(right)

    # If it never finishes, the comparison says best what is missing.
    is_finished = workload.wait_until(has_finished, 0.2)
    wire.await_stability(stage)
    for who, records in (
        ("a reader at the end", kcat.records(OUTPUT)),
        ("the reader that followed throughout", map(clients.Record.of, reader.printed())),
    ):
        difference = first_difference(application.result(records), right)
        expect(not difference, f"{who} got {difference}")
    expect(is_finished, f"the group's offsets are not at the end of {INPUT}")

    written = application.result(kcat.records(OUTPUT, "read_uncommitted"))
    difference = first_difference(written, right)
    expect(difference, "read_uncommitted gives the right result too, so this run proves nothing")
    workload.say(f"read_uncommitted is wrong, as it must be: {difference}")
    workload.say(f"read_committed is right: {size_of(right)} records from {len(inputs)} inputs")
