"""Messages as dicts, to and from bytes, by the schemas that Ballast's own codec is built from."""

import struct
from pathlib import Path

from protocol.generator.model import Struct
from protocol.generator.parser import Loader

ROOT = Path(__file__).resolve().parents[2]
NO_UUID = bytes(16)
NUMBERS = {
    "bool": "?",
    "int8": "b",
    "int16": "h",
    "uint16": "H",
    "int32": "i",
    "int64": "q",
    "float64": "d",
    "error": "h",
}


class LayoutError(Exception):
    """The bytes are not what the schema says."""


def client_apis():
    """By name."""
    loader = Loader(ROOT)
    paths = sorted((ROOT / "protocol/messages").glob("*.schema"))
    schemas = [loader.load(f"protocol/messages/{path.stem}") for path in paths]
    return {api.title: api for schema in schemas for api in schema.apis}


def within(version, versions):
    return versions is not None and versions.first <= version <= versions.last


def varint(number):
    out = bytearray()
    while number > 0x7F:
        out.append(number & 0x7F | 0x80)
        number >>= 7
    return bytes([*out, number])


def default_of(field, version):
    element = field.element
    if within(version, field.nullable):
        return None
    if field.is_array:
        return []
    if isinstance(element, Struct):
        fields = (each for each in element.fields if within(version, each.versions))
        return {each.name: default_of(each, version) for each in fields}
    if element.name == "bool":
        return field.default == "true"
    if element.is_number:
        return (float if element.name == "float64" else lambda n: int(n, 0))(field.default or "0")
    return {"string": "", "uuid": NO_UUID}.get(element.name, b"")


class Writer:
    """Leaves out the fields that the version lacks, and gives absent ones their defaults."""

    def __init__(self, version, is_flexible):
        self.version = version
        self.is_flexible = is_flexible

    def struct(self, layout, message):
        if unknown := message.keys() - {field.name for field in layout.fields}:
            raise KeyError(f"{layout.name} has no {unknown}")
        fields = [field for field in layout.plain_fields if within(self.version, field.versions)]
        out = b"".join(
            self._field(field, message.get(field.name, default_of(field, self.version)))
            for field in fields
        )
        if not self.is_flexible:
            return out
        tags = [
            (field.tag, self._field(field, message[field.name]))
            for field in layout.tagged_fields
            if field.name in message and within(self.version, field.versions)
        ]
        tagged = (varint(tag) + varint(len(data)) + data for tag, data in tags)
        return out + varint(len(tags)) + b"".join(tagged)

    def _field(self, field, value):
        if field.is_array:
            items = (self._value(field.element, item) for item in value or [])
            return self._length(value, "i") + b"".join(items)
        if field.presence_flag:
            return b"\xff" if value is None else b"\x01" + self._value(field.element, value)
        return self._value(field.element, value)

    def _length(self, value, form):
        length = -1 if value is None else len(value)
        return varint(length + 1) if self.is_flexible else struct.pack(f">{form}", length)

    def _value(self, element, value):
        if isinstance(element, Struct):
            return self.struct(element, value)
        if element.is_number:
            return struct.pack(f">{NUMBERS[element.name]}", value)
        if element.name == "uuid":
            return value
        data = value.encode() if isinstance(value, str) else value
        return self._length(data, "h" if element.name == "string" else "i") + (data or b"")


class Reader:
    """Refuses what a lenient client would skip: bytes left over, and a null that is not allowed."""

    def __init__(self, data, version=0, is_flexible=False):
        self._data = data
        self._position = 0
        self.version = version
        self.is_flexible = is_flexible

    @property
    def left(self):
        return len(self._data) - self._position

    def take(self, size):
        if not 0 <= size <= self.left:
            raise LayoutError(f"{size} bytes are wanted, and {self.left} are left")
        self._position += size
        return self._data[self._position - size : self._position]

    def number(self, form):
        return struct.unpack(f">{form}", self.take(struct.calcsize(f">{form}")))[0]

    def varint(self):
        number = shift = 0
        while (byte := self.take(1)[0]) > 0x7F:
            number |= (byte & 0x7F) << shift
            shift += 7
        return number | byte << shift

    def finish(self, name):
        if self.left:
            raise LayoutError(f"{self.left} bytes are left after {name}")

    def tags(self):
        count = self.varint() if self.is_flexible else 0
        return {self.varint(): self.take(self.varint()) for _ in range(count)}

    def struct(self, layout):
        """A tag that the schema lacks is kept as "tag N"."""
        fields = [field for field in layout.fields if within(self.version, field.versions)]
        message = {field.name: self._field(field) for field in fields if field.tag is None}
        tags = self.tags()
        for field in fields:
            if field.tag in tags:
                inner = Reader(tags.pop(field.tag), self.version, is_flexible=True)
                message[field.name] = inner._field(field)
                inner.finish(field.name)
            elif field.tag is not None:
                message[field.name] = default_of(field, self.version)
        return message | {f"tag {tag}": data for tag, data in tags.items()}

    def _field(self, field):
        if field.presence_flag and self.number("b") < 0:
            return None
        if field.is_array:
            count = self._length("i")
            value = None if count < 0 else [self._value(field.element) for _ in range(count)]
        else:
            value = self._value(field.element)
        may_be_null = within(self.version, field.nullable) or field.element.name == "records"
        if value is None and not may_be_null:
            raise LayoutError(f"{field.name} is null")
        return value

    def _length(self, form):
        return self.varint() - 1 if self.is_flexible else self.number(form)

    def _value(self, element):
        if isinstance(element, Struct):
            return self.struct(element)
        if element.is_number:
            return self.number(NUMBERS[element.name])
        if element.name == "uuid":
            return self.take(len(NO_UUID))
        size = self._length("h" if element.name == "string" else "i")
        data = None if size < 0 else self.take(size)
        return data.decode() if data is not None and element.name == "string" else data


def encode_request(api, version, correlation_id, request):
    is_flexible = version >= api.first_flexible
    client_id = b"differential"
    frame = struct.pack(">hhih", api.key, version, correlation_id, len(client_id)) + client_id
    frame += b"\0" * is_flexible + Writer(version, is_flexible).struct(api.request, request)
    return struct.pack(">i", len(frame)) + frame


def decode_response(api, version, correlation_id, frame):
    reader = Reader(frame, version, version >= api.first_flexible)
    if reader.number("i") != correlation_id:
        raise LayoutError("the correlation id is another request's")
    if api.title != "ApiVersions":
        reader.tags()
    response = reader.struct(api.response)
    reader.finish(api.response.name)
    return response
