"""Splits a schema's text into lines of words, nested by their indentation."""

from __future__ import annotations

from dataclasses import dataclass, field
from pathlib import Path


class SchemaError(Exception):
    """A mistake in a schema. The message starts with the file and the line."""


@dataclass
class Line:
    place: str
    indent: int
    words: list[str]
    comment: list[str]
    children: list[Line] = field(default_factory=list)

    def error(self, message: str) -> SchemaError:
        return SchemaError(f"{self.place}: {message}")


def read_outline(path: Path) -> Line:
    """The file as one line's children. Comments that open the file and stand apart are its own."""
    root = Line(str(path), -1, [], [])
    ancestors = [root]
    comment: list[str] = []
    for number, text in enumerate(path.read_text(encoding="utf-8").splitlines(), 1):
        code, mark, remark = text.partition("#")
        if mark:
            comment.append(remark.strip())
        if code.strip():
            line = Line(f"{path}:{number}", len(code) - len(code.lstrip()), code.split(), comment)
            _nest(line, ancestors)
            comment = []
        elif not mark:
            if not root.children:
                root.comment += comment
            comment = []
    return root


def _nest(line: Line, ancestors: list[Line]) -> None:
    while ancestors[-1].indent >= line.indent:
        ancestors.pop()
    siblings = ancestors[-1].children
    if siblings and siblings[0].indent != line.indent:
        raise line.error("this line's indentation matches no block")
    siblings.append(line)
    ancestors.append(line)
