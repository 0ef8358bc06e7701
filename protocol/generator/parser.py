"""Builds the model of a schema from its outline, and refuses what makes no sense."""

from __future__ import annotations

import re
from pathlib import Path

from .model import (
    LAST_VERSION,
    PRIMITIVES,
    Api,
    Field,
    Primitive,
    Record,
    Schema,
    Struct,
    Versions,
    snake_case,
)
from .outline import Line, SchemaError, read_outline


class Loader:
    """Reads each schema under `root` once, however many others import it."""

    def __init__(self, root: Path) -> None:
        self._root = root
        self._schemas: dict[str, Schema | None] = {}

    def load(self, stem: str) -> Schema:
        if stem not in self._schemas:
            self._schemas[stem] = None
            outline = read_outline(self._root / f"{stem}.schema")
            self._schemas[stem] = _Parser(self, stem, outline).parse()
        schema = self._schemas[stem]
        if schema is None:
            raise SchemaError(f"{stem}.schema: imports itself")
        return schema


class _Parser:
    def __init__(self, loader: Loader, stem: str, outline: Line) -> None:
        self._loader = loader
        self._outline = outline
        self._schema = Schema(stem, outline.comment)
        self._unparsed: dict[str, Line] = {}

    def parse(self) -> Schema:
        apis = []
        for line in self._outline.children:
            match line.words:
                case ["import", stem]:
                    self._schema.imports.append(stem)
                    self._schema.exports |= self._loader.load(stem).exports
                case ["struct" | "record", title, *_]:
                    if title in self._unparsed or title in self._schema.exports:
                        raise line.error(f"{title} is declared twice")
                    self._unparsed[title] = line
                case ["api", _, *_]:
                    apis.append([line, *line.children])
                case ["request" | "response"] if apis:
                    apis[-1].append(line)
                case _:
                    raise line.error("expected import, struct, record or api")
        while self._unparsed:
            self._parse_shared(next(iter(self._unparsed)))
        for line, *halves in apis:
            self._parse_api(line, halves)
        return self._schema

    def _parse_shared(self, title: str) -> None:
        line = self._unparsed.pop(title)
        struct = Struct(snake_case(title), line.comment, is_shared=True)
        self._parse_fields(struct, line, struct.name, {})
        self._schema.exports[title] = struct
        if line.words[0] == "record":
            options = _options(line, line.words[2:], {"versions"}, {"flexible"})
            self._schema.records.append(Record(*_version_range(line, options), struct))
        else:
            _options(line, line.words[2:], set(), set())

    def _parse_api(self, line: Line, halves: list[Line]) -> None:
        if [half.words for half in halves] != [["request"], ["response"]]:
            raise line.error("an api needs a request and then a response")
        title = line.words[1]
        options = _options(line, line.words[2:], {"key", "versions"}, {"flexible", "waits"})
        messages = []
        for half in halves:
            message = Struct(f"{snake_case(title)}_{half.words[0]}", half.comment)
            self._parse_fields(message, half, message.name, {})
            messages.append(message)
        key = _number(line, options["key"])
        versions, flexible = _version_range(line, options)
        request, response = messages
        usual_waits = "0+" if response.has_throttle_time else f"{LAST_VERSION}+"
        waits = _versions(line, options.get("waits", usual_waits)).first
        api = Api(title, line.comment, key, versions, flexible, request, response, waits)
        self._schema.apis.append(api)

    def _parse_fields(
        self, struct: Struct, block: Line, prefix: str, in_place: dict[str, Struct]
    ) -> None:
        for line in block.children:
            field = self._parse_field(line, prefix, in_place)
            if any(other.name == field.name for other in struct.fields):
                raise line.error(f"the field {field.name} is declared twice")
            if any(other.tag == field.tag for other in struct.tagged_fields):
                raise line.error(f"tag {field.tag} is taken")
            struct.fields.append(field)
        if any(other.name == struct.name for other in self._schema.structs):
            raise block.error(f"struct {struct.name} is declared twice")
        self._schema.structs.append(struct)

    def _parse_field(self, line: Line, prefix: str, in_place: dict[str, Struct]) -> Field:
        parts = re.fullmatch(r"([a-z]\w*) (\[\])?(\w+)(\?)?", " ".join(line.words[:2]))
        if parts is None:
            raise line.error("expected a field's name and type")
        name, brackets, title, question_mark = parts.groups()
        if line.children:
            struct = Struct(f"{prefix}_{snake_case(title)}", [])
            self._parse_fields(struct, line, prefix, in_place)
            in_place[title] = struct
        element = in_place.get(title) or self._resolve(line, title)
        field = Field(name, element, brackets is not None, line.comment)
        if question_mark:
            field.nullable = Versions()
        _apply_modifiers(field, line)
        _check(field, line)
        return field

    def _resolve(self, line: Line, title: str) -> Primitive | Struct:
        if title in self._unparsed:
            self._parse_shared(title)
        element = PRIMITIVES.get(title) or self._schema.exports.get(title)
        if element is None:
            raise line.error(f"unknown type {title}")
        return element


def _apply_modifiers(field: Field, line: Line) -> None:
    words = line.words[2:]
    if words and "=" not in words[0]:
        field.versions = _versions(line, words.pop(0))
    options = _options(line, words, set(), {"default", "nullable", "tag"})
    field.default = options.get("default")
    if "nullable" in options:
        field.nullable = _versions(line, options["nullable"])
    if "tag" in options:
        field.tag = _number(line, options["tag"])


def _check(field: Field, line: Line) -> None:
    primitive = field.element if isinstance(field.element, Primitive) else None
    if field.is_array and primitive and not primitive.has_array:
        raise line.error(f"there is no array of {primitive.name}")
    if field.nullable and primitive and not (field.is_array or primitive.is_text):
        raise line.error("only strings, bytes, arrays and structs can be null")
    if field.presence_flag and field.nullable != Versions():
        raise line.error("a struct can be null only in all its versions")
    if field.default is not None:
        if field.is_array or not (primitive and primitive.is_number):
            raise line.error("only numbers and booleans take a default")
        if not re.fullmatch(r"true|false|-?\d+(\.\d+)?|0x[0-9a-f]+", field.default):
            raise line.error(f"{field.default} is not a number or a boolean")


def _options(
    line: Line, words: list[str], required: set[str], optional: set[str]
) -> dict[str, str]:
    options = {}
    for word in words:
        key, _, value = word.partition("=")
        if not value or key in options or key not in required | optional:
            raise line.error(f"unexpected {word}")
        options[key] = value
    if missing := required - options.keys():
        raise line.error(f"{min(missing)}= is missing")
    return options


def _number(line: Line, text: str) -> int:
    if not text.isdecimal():
        raise line.error(f"{text} is not a number")
    return int(text)


def _versions(line: Line, text: str) -> Versions:
    if text.endswith("+"):
        return Versions(_number(line, text[:-1]))
    first, dash, last = text.partition("-")
    versions = Versions(_number(line, first), _number(line, last if dash else first))
    if versions.first > versions.last:
        raise line.error(f"the versions {text} run backwards")
    return versions


def _version_range(line: Line, options: dict[str, str]) -> tuple[Versions, int]:
    """A declaration's versions, and the first flexible one."""
    versions = _versions(line, options["versions"])
    if versions.last == LAST_VERSION:
        raise line.error("versions= needs a last version")
    flexible = _versions(line, options.get("flexible", f"{LAST_VERSION}+"))
    return versions, flexible.first
