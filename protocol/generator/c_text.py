"""Pieces of C text. Code is a list of lines."""

from .model import LAST_VERSION, Schema, Versions

Code = list[str]


def banner(schema: Schema) -> Code:
    return [f"/* Generated from {schema.stem}.schema. Edit that file, not this one. */"]


def comment(lines: list[str]) -> Code:
    safe = [line.replace("*/", "* /").replace("/*", "/ *") for line in lines]
    if len(safe) <= 1:
        return [f"/* {line} */" for line in safe]
    return ["/*", *(f" * {line}".rstrip() for line in safe), " */"]


def indent(code: Code) -> Code:
    return [f"    {line}" for line in code]


def block(opening: str, body: Code, closing: str = "}") -> Code:
    return [f"{opening} {{", *indent(body), closing]


def function(signature: str, body: Code) -> Code:
    return [signature, "{", *indent(body), "}", ""]


def in_versions(versions: Versions | None, codec: str) -> str:
    """An expression: whether the version of `codec`, a decoder or an encoder, is among these."""
    if versions is None:
        return "false"
    bounds = []
    if versions.first > 0:
        bounds.append(f"{codec}->version >= {versions.first}")
    if versions.last < LAST_VERSION:
        bounds.append(f"{codec}->version <= {versions.last}")
    return " && ".join(bounds) or "true"


def only_if(condition: str, body: Code) -> Code:
    return body if condition == "true" else block(f"if ({condition})", body)
