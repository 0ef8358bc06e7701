"""The header of a schema: its structs, and the names of its tables."""

from . import decoding, defaults, encoding, printing
from .c_text import Code, banner, block, comment
from .model import Field, Schema, Struct, Versions, snake_case


def emit_header(schema: Schema) -> str:
    code = [*banner(schema), *comment(schema.comment), "#pragma once", ""]
    code += [f'#include "{stem}.h"' for stem in ("protocol/message", *schema.imports)]
    for struct in schema.structs:
        code += ["", *_struct(struct)]
    for record in schema.records:
        code += ["", f"extern const struct stored_type {record.struct.name}_stored;"]
    for api in schema.apis:
        code += ["", *comment(api.comment), f"extern const struct api {snake_case(api.title)}_api;"]
    return "\n".join([*code, ""])


def _struct(struct: Struct) -> Code:
    members = [line for field in struct.fields for line in _member(field)]
    code = [
        *comment(struct.comment),
        *block(struct.c_type, members or ["char unused; /* C has no empty struct. */"], "};"),
        f"{defaults.init_signature(struct)};",
        f"MESSAGE_ARRAY({struct.name}, {struct.c_type})",
    ]
    if struct.is_shared:
        code += [
            f"{defaults.is_default_signature(struct)};",
            f"{decoding.signature(struct)};",
            f"{encoding.signature(struct)};",
            f"{printing.signature(struct)};",
        ]
    return code


def _member(field: Field) -> Code:
    notes = []
    if field.versions != Versions():
        notes.append(f"versions {field.versions}")
    if field.nullable:
        notes.append("nullable")
    if field.default is not None:
        notes.append(f"default {field.default}")
    remark = f" /* {', '.join(notes)} */" if notes else ""
    flag = [f"bool {field.presence_flag};"] if field.presence_flag else []
    return [*comment(field.comment), *flag, f"{field.c_type} {field.name};{remark}"]
