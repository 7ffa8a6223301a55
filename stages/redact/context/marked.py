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
    """Yield the span of each value in JSON, YAML or the like that another field of its record shows to be secret.

    With `asked`, the text is the output of a command that asked for a secret.
    """
    for record in parse(text).walk():
        yield from ((field.start, field.end, "secret") for field in _secret_fields(record, asked))


def _secret_fields(record: Record, asked: bool) -> Iterator[Field]:
    """Yield the fields that a record shows to be secret, by a flag, a type or a credential-like name.

    With `asked`, the record is output of a command that asked for a secret, so password-like values count too.
    """
    if any(map(_declares_secret, record.fields)):
        is_cookie = any(field.key in (b"httponly", b"samesite") for field in record.fields)  # `secure` means HTTPS
        yield from (
            each for each in _literal_fields(_value_fields(record)) if not is_cookie or shapes.is_random(each.value, 12)
        )
    elif name := _credential_name(record):
        yield from (field for field in _value_fields(record, deep=False) if shapes.is_secret_under(name, field.value))
    if record.name and names.strength(record.name):
        yield from (
            item for item in _list_items(record) if shapes.is_random(item.value, 16) or shapes.has_symbols(item.value)
        )
    if listed := _listed_as_sensitive(record):
        siblings = (child for child in record.children if b"sensitive" not in child.key)
        yield from _literal_fields(field for child in siblings for field in child.fields if field.key in listed)
    if asked and not any(map(_declares_not_secret, record.fields)):
        yield from (field for field in record.fields if _is_requested_secret(field, record))


def _list_items(record: Record) -> list[Field]:
    """Return the fields of a record that have no key, which are the items of a list."""
    return [field for field in record.fields if not field.key]


def _declares_secret(field: Field) -> bool:
    """Return whether a field declares its record secret, as `sensitive: true` or `type: SecureString` does."""
    value = plain(field.value[:40])
    if value in _TRUE:
        return bool(_FLAG.fullmatch(field.key))
    return field.key.endswith(TYPE_KEYS) and bool(_TYPE.fullmatch(value))


def _declares_not_secret(field: Field) -> bool:
    """Return whether a field declares its record's value not secret, as `sensitive: false` or `type: String` does."""
    is_off = field.value.lower() == b"false" and bool(_FLAG.fullmatch(field.key))
    return is_off or (field.key == b"type" and field.value in (b"String", b"StringList", b"plain"))


def _is_value_key(key: bytes) -> bool:
    """Return whether a key is one that holds its record's value, such as `value`, `data` or `default`."""
    return key.endswith(b"value") or key in _VALUE_KEYS


def _value_fields(record: Record, *, deep: bool = True) -> Iterator[Field]:
    """Yield a record's fields under keys such as `value` or `data`; with `deep`, also all nested under such keys."""
    yield from (field for field in record.fields if _is_value_key(field.key))
    for child in record.children if deep else ():
        if _is_value_key(child.key):
            yield from child.all_fields()


def _literal_fields(fields: Iterable[Field]) -> Iterator[Field]:
    """Yield the fields whose value is neither a placeholder nor code that only says where the value comes from."""
    for field in fields:
        is_code = not field.quoted and re.fullmatch(rb"[A-Za-z_][\w.]*(?:\.[a-z_]+|[(\[].*)[,;]?", field.value)
        if not is_code and not values.is_placeholder(field.value):
            yield field


def _credential_name(record: Record) -> bytes:
    """Return the credential name that labels a record, as `DB_PASSWORD` in `name: DB_PASSWORD`; empty if none.

    Of several, return the one that most clearly names a credential.
    """
    labels = (field.value for field in record.fields if field.key.endswith(NAME_KEYS) and len(field.value) <= 80)
    return max(filter(names.strength, labels), key=names.strength, default=b"")


def _listed_as_sensitive(record: Record) -> set[bytes]:
    """Return the keys that a record lists as sensitive, as Terraform's `sensitive_attributes` does."""
    lists = (child for child in record.children if b"sensitive" in child.key)
    return {
        field.key if field.value == b"true" else plain(field.value)
        for child in lists
        for field in child.all_fields()
        if field.value == b"true" or field.key in (b"", b"value")
    }


def _is_requested_secret(field: Field, record: Record) -> bool:
    """Return whether a field, in the output of a command that asked for a secret, looks like that secret."""
    key = field.key or record.key
    if key.endswith(_FACT_KEYS):
        return False
    if _is_value_key(key) or (_is_value_key(record.key) and not shapes.UUID.fullmatch(field.value)):
        return shapes.could_be_password(field.value)
    if shapes.has_symbols(field.value):
        return True
    return values.has_both_cases(field.value) and shapes.is_random(field.value, 12)
