"""The function that decodes a struct."""

from .c_text import Code, block, function, in_versions, only_if
from .model import Field, Struct


def signature(struct: Struct) -> str:
    linkage = "" if struct.is_shared else "static "
    return f"{linkage}void {struct.name}_decode(struct decoder *decoder, {struct.c_type} *out)"


def emit_decode(struct: Struct) -> Code:
    body = [f"{struct.name}_init(out);"]
    for field in struct.plain_fields:
        body += only_if(in_versions(field.versions, "decoder"), _field(struct, field))
    return function(signature(struct), body + _tags(struct))


def _tags(struct: Struct) -> Code:
    label = f'"tags of {struct.name}"'
    if not struct.tagged_fields:
        return [f"decode_skip_tags(decoder, {label});"]
    cases = []
    for field in struct.tagged_fields:
        condition = f"tags.tag == {field.tag} && {in_versions(field.versions, 'decoder')}"
        cases += block(f"if ({condition})", _field(struct, field))
    return [
        f"struct tag_reader tags = decode_tags(decoder, {label});",
        *block("while (decode_next_tag(decoder, &tags))", cases),
    ]


def _field(struct: Struct, field: Field) -> Code:
    target = f"out->{field.name}"
    label = f'"{struct.name}.{field.name}"'
    nullable = in_versions(field.nullable, "decoder")
    if flag := field.presence_flag:
        return [
            f"out->{flag} = decode_int8(decoder, {label}) >= 0;",
            *block(f"if (out->{flag})", [_value(field, target, nullable, label)]),
        ]
    if not field.is_array:
        return [_value(field, target, nullable, label)]
    return [
        f"DECODE_ARRAY(decoder, {target}, {nullable}, {label});",
        *block(
            f"for (size_t i = 0; i < {target}.count && !decoder_failed(decoder); i++)",
            [_value(field, f"{target}.items[i]", "false", label)],
        ),
    ]


def _value(field: Field, target: str, nullable: str, label: str) -> str:
    element = field.element
    if isinstance(element, Struct):
        return f"{element.name}_decode(decoder, &{target});"
    arguments = f"{nullable}, {label}" if element.is_text else label
    return f"{target} = decode_{element.name}(decoder, {arguments});"
