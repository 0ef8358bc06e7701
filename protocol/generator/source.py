"""The source file of a schema: each struct's functions, and the tables that point at them."""

from .c_text import Code, banner, block, function
from .decoding import emit_decode
from .defaults import emit_init, emit_is_default
from .encoding import emit_encode
from .model import THROTTLE_FIELD, Api, Record, Schema, Struct, snake_case
from .printing import emit_print, printed_structs


def emit_source(schema: Schema) -> str:
    code = banner(schema)
    for stem in (schema.stem, "protocol/decoder", "protocol/encoder"):
        code.append(f'#include "{stem}.h"')
    code.append("")
    compared = _compared_with_defaults(schema)
    printed = printed_structs(schema)
    for struct in schema.structs:
        code += emit_init(struct)
        if struct in compared:
            code += emit_is_default(struct)
        if struct in printed:
            code += emit_print(struct)
        code += emit_decode(struct) + emit_encode(struct)
    for record in schema.records:
        code += _record(record)
    for api in schema.apis:
        code += _api(api)
    return "\n".join(code)


def _compared_with_defaults(schema: Schema) -> set[Struct]:
    """The structs that a tagged field holds, or could hold from another schema."""
    compared = {struct for struct in schema.structs if struct.is_shared}
    for struct in reversed(schema.structs):
        for field in struct.fields if struct in compared else struct.tagged_fields:
            if isinstance(field.element, Struct) and not (field.is_array or field.nullable):
                compared.add(field.element)
    return compared


def _table(declaration: str, **members: object) -> Code:
    lines = [f".{name} = {value}," for name, value in members.items()]
    return [*block(f"{declaration} =", lines, "};"), ""]


def _message_type(struct: Struct) -> Code:
    name = struct.name
    return [
        *function(f"static void {name}_init_any(void *out)", [f"{name}_init(out);"]),
        *function(
            f"static void {name}_decode_any(struct decoder *decoder, void *out)",
            [f"{name}_decode(decoder, out);"],
        ),
        *function(
            f"static void {name}_encode_any(struct encoder *encoder, const void *in)",
            [f"{name}_encode(encoder, in);"],
        ),
        *_table(
            f"static const struct message_type {name}_type",
            name=f'"{name}"',
            size=f"sizeof({struct.c_type})",
            init=f"{name}_init_any",
            decode=f"{name}_decode_any",
            encode=f"{name}_encode_any",
        ),
    ]


def _version_members(declaration: Api | Record) -> dict[str, int]:
    return {
        "min_version": declaration.versions.first,
        "max_version": declaration.versions.last,
        "first_flexible_version": declaration.first_flexible,
    }


def _record(record: Record) -> Code:
    name = record.struct.name
    return [
        *_message_type(record.struct),
        *function(
            f"static void {name}_print_any(struct buffer *out, const void *in)",
            [f"{name}_print(out, in);"],
        ),
        *_table(
            f"const struct stored_type {name}_stored",
            **_version_members(record),
            message=f"&{name}_type",
            print=f"{name}_print_any",
        ),
    ]


def _api(api: Api) -> Code:
    code = _message_type(api.request) + _message_type(api.response)
    setter = "NULL"
    if api.response.has_throttle_time:
        setter = f"{api.response.name}_set_throttle_time"
        code += function(
            f"static void {setter}(void *out, int32_t span_ms)",
            [f"(({api.response.c_type} *)out)->{THROTTLE_FIELD} = span_ms;"],
        )
    table = _table(
        f"const struct api {snake_case(api.title)}_api",
        name=f'"{api.title}"',
        key=api.key,
        **_version_members(api),
        request=f"&{api.request.name}_type",
        response=f"&{api.response.name}_type",
        first_waiting_version=api.first_waiting,
        set_throttle_time=setter,
    )
    return code + table
