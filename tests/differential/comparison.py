"""Where two answers in normal form differ."""

from dataclasses import dataclass

ABSENT = "(absent)"
FROM_DEFAULT = 5


@dataclass(frozen=True)
class Discrepancy:
    check: str
    """As "API: LABEL"."""
    path: str
    ballast: object
    kafka: object


def is_item(key):
    return key.startswith("[")


def in_newer_terms(struct):
    """Says what a field of a version that Kafka has dropped means in the nearest that it has."""
    if "old_style_offsets" in struct:
        return struct | {"offset": [*struct["old_style_offsets"], -1][0]}
    return struct


def in_older_terms(struct):
    if "config_source" in struct:
        return struct | {"is_default": struct["config_source"] == FROM_DEFAULT}
    return struct


def compare(ours, theirs, is_same_version, path=""):
    """Yields each path with its two values. Other versions are compared in the fields of both."""
    if not (isinstance(ours, dict) and isinstance(theirs, dict)):
        if ours != theirs and (ours, theirs) != ("a text", "no text"):
            yield path, ours, theirs
        return

    # All else in a struct follows from its outcome.
    for outcome in ("connection", "error_code"):
        pair = ours.get(outcome, ABSENT), theirs.get(outcome, ABSENT)
        if pair[0] != pair[1] and (
            is_same_version or outcome == "connection" or ABSENT not in pair
        ):
            yield f"{path}.{outcome}".lstrip("."), *pair
            return

    if not is_same_version:
        ours, theirs = in_newer_terms(ours), in_older_terms(theirs)
    for key in ours | theirs:
        if is_same_version or is_item(key) or (key in ours and key in theirs):
            inner = path + key if is_item(key) else f"{path}.{key}".lstrip(".")
            pair = ours.get(key, ABSENT), theirs.get(key, ABSENT)
            yield from compare(*pair, is_same_version, inner)
