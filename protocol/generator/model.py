"""What a schema declares, with every type resolved."""

from __future__ import annotations

import re
from dataclasses import dataclass, field

LAST_VERSION = 32767
THROTTLE_FIELD = "throttle_time_ms"


def snake_case(name: str) -> str:
    return re.sub(r"(?<=[a-z0-9])(?=[A-Z])", "_", name).lower()


@dataclass(frozen=True)
class Versions:
    first: int = 0
    last: int = LAST_VERSION

    def __str__(self) -> str:
        if self.last == LAST_VERSION:
            return f"{self.first}+"
        return str(self.first) if self.first == self.last else f"{self.first}-{self.last}"


@dataclass(frozen=True)
class Primitive:
    """Read by decode_NAME() and written by encode_NAME(), in protocol/decoder.h and encoder.h."""

    name: str
    c_type: str
    has_array: bool = False
    is_number: bool = True
    is_text: bool = False


PRIMITIVES = {
    primitive.name: primitive
    for primitive in (
        Primitive("bool", "bool"),
        Primitive("int8", "int8_t", has_array=True),
        Primitive("int16", "int16_t"),
        Primitive("uint16", "uint16_t"),
        Primitive("int32", "int32_t", has_array=True),
        Primitive("int64", "int64_t", has_array=True),
        Primitive("float64", "double"),
        Primitive("error", "enum kafka_error", has_array=True),
        Primitive("uuid", "struct uuid", has_array=True, is_number=False),
        Primitive("string", "struct bytes", has_array=True, is_number=False, is_text=True),
        Primitive("bytes", "struct bytes", has_array=True, is_number=False, is_text=True),
        Primitive("records", "struct records", is_number=False),
    )
}


@dataclass(eq=False)
class Struct:
    name: str
    comment: list[str]
    is_shared: bool = False
    """Other schemas may use it, so its codec is exported."""
    fields: list[Field] = field(default_factory=list)

    @property
    def c_type(self) -> str:
        return f"struct {self.name}"

    @property
    def plain_fields(self) -> list[Field]:
        return [each for each in self.fields if each.tag is None]

    @property
    def has_throttle_time(self) -> bool:
        return any(each.name == THROTTLE_FIELD for each in self.fields)

    @property
    def tagged_fields(self) -> list[Field]:
        """In the order of the wire."""
        tagged = [each for each in self.fields if each.tag is not None]
        return sorted(tagged, key=lambda each: each.tag or 0)


@dataclass
class Field:
    name: str
    element: Primitive | Struct
    is_array: bool
    comment: list[str]
    versions: Versions = Versions()
    nullable: Versions | None = None
    default: str | None = None
    tag: int | None = None

    @property
    def c_type(self) -> str:
        return f"struct {self.element.name}_array" if self.is_array else self.element.c_type

    @property
    def presence_flag(self) -> str | None:
        """The member beside a nullable struct that says whether it is there."""
        is_one_struct = isinstance(self.element, Struct) and not self.is_array
        return f"has_{self.name}" if is_one_struct and self.nullable else None


@dataclass
class Api:
    title: str
    comment: list[str]
    key: int
    versions: Versions
    first_flexible: int
    request: Struct
    response: Struct
    first_waiting: int
    """From this version on, a client waits out a throttle time itself."""


@dataclass
class Record:
    versions: Versions
    first_flexible: int
    struct: Struct


@dataclass
class Schema:
    stem: str
    comment: list[str]
    imports: list[str] = field(default_factory=list)
    structs: list[Struct] = field(default_factory=list)
    """Each comes after those that it contains."""
    apis: list[Api] = field(default_factory=list)
    records: list[Record] = field(default_factory=list)
    exports: dict[str, Struct] = field(default_factory=dict)
    """The types that an import of this schema brings, by their names in the language."""
