"""JSON for the hook: the standard library's C accelerators without `import json`, which costs a fifth of a start-up."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any


class _Options:
    """The decoder settings that CPython's C scanner of JSON reads, in place of a `json.JSONDecoder`."""

    strict = False  # a raw control character inside a string is text, not a reason to drop a capture
    object_hook = object_pairs_hook = array_hook = None
    parse_float = parse_constant = float
    parse_int = int


scan: Callable[[str, int], tuple[Any, int]]
try:
    from _json import encode_basestring_ascii as _quoted
    from _json import make_scanner

    scan = make_scanner(_Options())  # type: ignore[arg-type]
except (ImportError, AttributeError, TypeError):  # `_json` is private, and what it asks of its options changes
    import json

    scan = json.JSONDecoder(strict=False).raw_decode
    _quoted = json.dumps


def decode(data: bytes) -> str:
    """Decode text as editors and shells save it: UTF-16 if a byte order mark says so, and otherwise UTF-8.

    Any byte order mark is dropped, and invalid bytes are replaced.
    """
    if data[:2] in (b"\xff\xfe", b"\xfe\xff"):
        return data.decode("utf-16", "replace")
    return data.decode("utf-8", "replace").removeprefix("\ufeff")


def loads(data: bytes) -> Any:
    """Parse JSON from bytes. Raise ValueError for malformed text and RecursionError for very deep nesting."""
    text = decode(data).rstrip()
    try:
        value, end = scan(text, len(text) - len(text.lstrip()))
        if end == len(text):
            return value
    except (StopIteration, ValueError, SystemError):
        pass
    import json  # only now, for its account of what is wrong

    return json.loads(text, strict=False, parse_int=lambda digits: int(digits) if len(digits) < 4000 else digits)


def dumps(value: object) -> str:
    """Return a value as one line of ASCII JSON. NaN, infinity and types that JSON lacks become `null`."""
    if isinstance(value, str):
        return _quoted(value)
    if isinstance(value, dict):
        return "{" + ", ".join([f"{dumps(key)}: {dumps(item)}" for key, item in value.items()]) + "}"
    if isinstance(value, list | tuple):
        return "[" + ", ".join(map(dumps, value)) + "]"
    if isinstance(value, bool):
        return "true" if value else "false"
    if isinstance(value, int | float) and value - value == 0:  # JSON has no NaN or infinity
        return repr(value)
    return "null"
