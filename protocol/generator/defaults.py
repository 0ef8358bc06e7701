"""The functions that give a struct its defaults, and that tell whether it still has them."""

from .c_text import Code, function
from .model import Field, Primitive, Struct


def init_signature(struct: Struct) -> str:
    return f"void {struct.name}_init({struct.c_type} *out)"


def is_default_signature(struct: Struct) -> str:
    linkage = "" if struct.is_shared else "static "
    return f"{linkage}bool {struct.name}_is_default(const {struct.c_type} *in)"


def emit_init(struct: Struct) -> Code:
    body = ["memset(out, 0, sizeof *out);"]
    for field in struct.fields:
        body += _assign_default(field)
    return function(init_signature(struct), body)


def emit_is_default(struct: Struct) -> Code:
    tests = " &&\n           ".join(holds_default(field) for field in struct.fields)
    body = [f"return {tests};"] if tests else ["(void)in;", "return true;"]
    return function(is_default_signature(struct), body)


def holds_default(field: Field) -> str:
    """An expression about the field of `in`."""
    value = f"in->{field.name}"
    if field.is_array:
        return f"{value}.count == 0" + (f" && {value}.is_null" if field.nullable else "")
    if field.presence_flag:
        return f"!in->{field.presence_flag}"
    if isinstance(field.element, Struct):
        return f"{field.element.name}_is_default(&{value})"
    if field.element.is_text:
        return f"bytes_is_null({value})" if field.nullable else f"{value}.size == 0"
    if field.element.name == "uuid":
        return f"uuid_is_none({value})"
    if field.element.name == "records":
        return f"records_size({value}) == 0"
    return f"{value} == {field.default or 0}"


def _assign_default(field: Field) -> Code:
    target = f"out->{field.name}"
    if field.is_array:
        return [f"{target}.is_null = true;"] if field.nullable else []
    if not isinstance(field.element, Primitive):
        return [f"{field.element.name}_init(&{target});"]
    if field.element.is_text and not field.nullable:
        return [f'{target} = BYTES("");']
    return [] if field.default is None else [f"{target} = {field.default};"]
