"""The function that encodes a struct."""

from .c_text import Code, block, function, in_versions, only_if
from .defaults import holds_default
from .model import Field, Struct


def signature(struct: Struct) -> str:
    linkage = "" if struct.is_shared else "static "
    return f"{linkage}void {struct.name}_encode(struct encoder *encoder, const {struct.c_type} *in)"


def emit_encode(struct: Struct) -> Code:
    body = [] if struct.fields else ["(void)in;"]
    for field in struct.plain_fields:
        body += only_if(in_versions(field.versions, "encoder"), _field(field))
    return function(signature(struct), body + block("if (encoder->is_flexible)", _tags(struct)))


def _tags(struct: Struct) -> Code:
    flags, fields, terms = [], [], []
    for field in struct.tagged_fields:
        flag = f"has_{field.name}"
        in_version = in_versions(field.versions, "encoder")
        flags.append(f"const bool {flag} = {in_version} && !({holds_default(field)});")
        terms.append(f"(uint32_t){flag}")
        fields += block(
            f"if ({flag})",
            [
                f"const size_t start = encode_begin_tag(encoder, {field.tag});",
                *_field(field),
                "encode_end_tag(encoder, start);",
            ],
        )
    return [*flags, f"encode_count(encoder, {' + '.join(terms) or 0});", *fields]


def _field(field: Field) -> Code:
    value = f"in->{field.name}"
    nullable = in_versions(field.nullable, "encoder")
    if flag := field.presence_flag:
        return [
            f"encode_int8(encoder, in->{flag} ? 1 : -1);",
            *block(f"if (in->{flag})", [_value(field, value, nullable)]),
        ]
    if not field.is_array:
        return [_value(field, value, nullable)]
    return [
        f"encode_array(encoder, {value}.count, {value}.is_null && {nullable});",
        *block(
            f"for (size_t i = 0; i < {value}.count; i++)",
            [_value(field, f"{value}.items[i]", "false")],
        ),
    ]


def _value(field: Field, value: str, nullable: str) -> str:
    element = field.element
    if isinstance(element, Struct):
        return f"{element.name}_encode(encoder, &{value});"
    arguments = f"{value}, {nullable}" if element.is_text else value
    return f"encode_{element.name}(encoder, {arguments});"
