"""The function that shows a struct as text, for the stored records and all that they hold."""

from .c_text import Code, block, function
from .model import Field, Schema, Struct


def printed_structs(schema: Schema) -> set[Struct]:
    """Those that a record holds, or could hold from another schema."""
    printed = {struct for struct in schema.structs if struct.is_shared}
    for struct in reversed(schema.structs):
        for field in struct.fields if struct in printed else []:
            if isinstance(field.element, Struct):
                printed.add(field.element)
    return printed


def signature(struct: Struct) -> str:
    linkage = "" if struct.is_shared else "static "
    return f"{linkage}void {struct.name}_print(struct buffer *out, const {struct.c_type} *in)"


def emit_print(struct: Struct) -> Code:
    body = [] if struct.fields else ["(void)in;"]
    for field in struct.fields:
        gap = "" if field is struct.fields[0] else " "
        body += [_literal(f"{gap}{field.name}="), *_field(field)]
    return function(signature(struct), body)


def _literal(text: str) -> str:
    return f'buffer_put(out, BYTES("{text}"));'


def _field(field: Field) -> Code:
    value = f"in->{field.name}"
    if flag := field.presence_flag:
        return [
            *block(f"if (in->{flag})", _value(field, value)),
            *block("else", [_literal("null")]),
        ]
    if not field.is_array:
        return _value(field, value)
    items = [*block("if (i > 0)", [_literal(",")]), *_value(field, f"{value}.items[i]")]
    loop = block(f"for (size_t i = 0; i < {value}.count; i++)", items)
    return [_literal("["), *loop, _literal("]")]


def _value(field: Field, value: str) -> Code:
    element = field.element
    if isinstance(element, Struct):
        return [_literal("{"), f"{element.name}_print(out, &{value});", _literal("}")]
    if element.is_text:
        return [f"message_print_text(out, {value});"]
    arguments = {
        "bool": f'"%s", {value} ? "true" : "false"',
        "float64": f'"%g", {value}',
        "error": f'"%s", kafka_error_name({value})',
        "uuid": f'"%s", uuid_format({value}).text',
        "records": f'"<%zu bytes>", records_size({value})',
    }.get(element.name, f'"%jd", (intmax_t){value}')
    return [f"buffer_format(out, {arguments});"]
