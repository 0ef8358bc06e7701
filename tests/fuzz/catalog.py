"""Prints the tables of catalog.h. Usage: catalog.py ROOT SCHEMA..."""

import sys
import zlib
from pathlib import Path

from protocol.generator.model import Struct, snake_case
from protocol.generator.parser import Loader

KINDS = {
    "bool": "BOOL",
    "float64": "FLOAT",
    "uuid": "UUID",
    "string": "STRING",
    "bytes": "BYTES",
    "records": "RECORDS",
}

# The client listener also serves these, for the `ballast` command.
OPERATOR_APIS = {"ClusterStatus", "ExplainPartition", "DescribeReplica", "RecoverPartition"}


def field_rows(struct):
    for field in struct.fields:
        element = field.element
        is_struct = isinstance(element, Struct)
        kind = "STRUCT" if is_struct else KINDS.get(element.name, "INTEGER")
        layout = f"&{element.name}_layout" if is_struct else "NULL"
        versions = f"{field.versions.first}, {field.versions.last}"
        yield (
            f'{{"{field.name}", FIELD_{kind}, sizeof({element.c_type}), '
            f"offsetof({struct.c_type}, {field.name}), {field.is_array:d}, {versions}, {layout}}},"
        )
        if flag := field.presence_flag:
            yield (
                f'{{"{flag}", FIELD_BOOL, sizeof(bool), offsetof({struct.c_type}, {flag}), '
                f"0, {versions}, NULL}},"
            )


def print_layout(struct):
    name = struct.name
    rows = list(field_rows(struct))
    print(f"static void {name}_reset(void *out) {{ {name}_init(out); }}")
    print(f"static const struct field {name}_fields[] = {{", *rows, "{0}};", sep="\n")
    print(
        f"const struct layout {name}_layout = "
        f'{{"{name}", {name}_reset, {name}_fields, {len(rows)}}};'
    )


def forms(schema):
    for api in schema.apis:
        is_clients = schema.stem.startswith("protocol/messages/") or api.title in OPERATOR_APIS
        tables = f"&{snake_case(api.title)}_api, NULL"
        yield api.request.name, "CLIENT_REQUEST" if is_clients else "PEER_REQUEST", tables
        yield api.response.name, "RESPONSE", tables
    for record in schema.records:
        yield record.struct.name, "STORED", f"NULL, &{record.struct.name}_stored"


def main():
    loader = Loader(Path(sys.argv[1]))
    schemas = [loader.load(name.removesuffix(".schema")) for name in sorted(set(sys.argv[2:]))]
    structs = [struct for schema in schemas for struct in schema.structs]
    for stem in ["tests/fuzz/catalog", *(schema.stem for schema in schemas)]:
        print(f'#include "{stem}.h"')
    for struct in structs:
        print(f"extern const struct layout {struct.name}_layout;")
    for struct in structs:
        print_layout(struct)

    ids = set()
    print("static const struct form forms[] = {")
    for name, role, tables in (form for schema in schemas for form in forms(schema)):
        number = zlib.crc32(name.encode()) % 0x10000
        while number in ids:
            number = (number + 1) % 0x10000
        ids.add(number)
        print(f"{{{number}, FORM_{role}, &{name}_layout, {tables}}},")
    print("};\nconst struct catalog catalog = {forms, COUNT_OF(forms)};")


if __name__ == "__main__":
    main()
