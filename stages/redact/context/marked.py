"""Values that another field of their record gives away: a flag, a type or a credential-like name."""

from __future__ import annotations

import re

from membrick.stages.redact.clues import names, shapes, values
from membrick.stages.redact.context.fields import parse, plain
from membrick.stages.redact.context.prefilter import NAME_KEYS, TYPE_KEYS

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Iterator

    from membrick.stages.redact.context.fields import Field, Record
    from membrick.stages.redact.span import Span

_MARK = rb"(?:sensitive|secret|secured?|masked|concealed|encrypted|password|noecho)"
_FLAG = re.compile(rb"(?:is|valueis|value)?%s(?:value|andhidden)?" % _MARK)
_TYPE = re.compile(rb"%s(?:string|text|value|object|env|var|variable|parameter\w*)?" % _MARK)
_VALUE_KEYS = tuple(b"v val default data stringdata plaintext content text payload raw computed".split())
# In the answer to a request for a secret, these describe it.
_FACT_KEYS = tuple(
    b"id ids name arn tag version hash digest fingerprint sum accessor publickey thumbprint nexttoken sha sha256 "
    b"revision link by".split()
)
_TRUE = (b"true", b"yes", b"1", b"on")


def find_in_records(text: bytes, *, asked: bool) -> Iterator[Span]:
    """Finds the values that another field of their record gives away.

    With `asked`, the text answers a request for a secret.
    """
    for record in parse(text).walk():
        yield from ((field.start, field.end, "secret") for field in _secret_fields(record, asked))


def _secret_fields(record: Record, asked: bool) -> Iterator[Field]:
    if any(map(_is_mark, record.fields)):
        is_cookie = any(field.key in (b"httponly", b"samesite") for field in record.fields)  # `secure` means HTTPS
        yield from (
            each for each in _literals(_value_fields(record)) if not is_cookie or shapes.is_random(each.value, 12)
        )
    elif name := _credential_name(record):
        yield from (field for field in _value_fields(record, deep=False) if shapes.is_secret_under(name, field.value))
    if record.name and names.strength(record.name):
        yield from (
            item for item in _list_items(record) if shapes.is_random(item.value, 16) or shapes.has_symbols(item.value)
        )
    if listed := _listed_as_sensitive(record):
        siblings = (child for child in record.children if b"sensitive" not in child.key)
        yield from _literals(field for child in siblings for field in child.fields if field.key in listed)
    if asked and not any(map(_says_plain, record.fields)):
        yield from (field for field in record.fields if _is_requested_secret(field, record))


def _list_items(record: Record) -> list[Field]:
    return [field for field in record.fields if not field.key]


def _is_mark(field: Field) -> bool:
    """Whether a field says that its record is secret, as `sensitive: true` does."""
    value = plain(field.value[:40])
    if value in _TRUE:
        return bool(_FLAG.fullmatch(field.key))
    return field.key.endswith(TYPE_KEYS) and bool(_TYPE.fullmatch(value))


def _says_plain(field: Field) -> bool:
    """Whether a field says that its record is not secret."""
    is_off = field.value.lower() == b"false" and bool(_FLAG.fullmatch(field.key))
    return is_off or (field.key == b"type" and field.value in (b"String", b"StringList", b"plain"))


def _is_value_key(key: bytes) -> bool:
    return key.endswith(b"value") or key in _VALUE_KEYS


def _value_fields(record: Record, *, deep: bool = True) -> Iterator[Field]:
    yield from (field for field in record.fields if _is_value_key(field.key))
    for child in record.children if deep else ():
        if _is_value_key(child.key):
            yield from child.all_fields()


def _literals(fields: Iterable[Field]) -> Iterator[Field]:
    """The fields, without placeholders and without code that only says where the value comes from."""
    for field in fields:
        is_code = not field.quoted and re.fullmatch(rb"[A-Za-z_][\w.]*(?:\.[a-z_]+|[(\[].*)[,;]?", field.value)
        if not is_code and not values.is_placeholder(field.value):
            yield field


def _credential_name(record: Record) -> bytes:
    """The most credential-like name that a record gives itself."""
    labels = (field.value for field in record.fields if field.key.endswith(NAME_KEYS) and len(field.value) <= 80)
    return max(filter(names.strength, labels), key=names.strength, default=b"")


def _listed_as_sensitive(record: Record) -> set[bytes]:
    """The keys that a record calls sensitive, as Terraform's `sensitive_attributes` and `sensitive_values` do."""
    lists = (child for child in record.children if b"sensitive" in child.key)
    return {
        field.key if field.value == b"true" else plain(field.value)
        for child in lists
        for field in child.all_fields()
        if field.value == b"true" or field.key in (b"", b"value")
    }


def _is_requested_secret(field: Field, record: Record) -> bool:
    key = field.key or record.key
    if key.endswith(_FACT_KEYS):
        return False
    if _is_value_key(key) or (_is_value_key(record.key) and not shapes.UUID.fullmatch(field.value)):
        return shapes.could_be_password(field.value)
    if shapes.has_symbols(field.value):
        return True
    return values.has_both_cases(field.value) and shapes.is_random(field.value, 12)
