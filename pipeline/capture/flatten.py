"""JSON as readable text: strings stand verbatim, with real line breaks, beside their keys."""

from __future__ import annotations

from membrick.config.base.errors import InputError
from membrick.config.limits import NESTING
from membrick.stages.redact.signs import NAME_TRIGGERS
from membrick.stages.redact.span import MARKER
from membrick.stages.text import encode

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_MOST_CACHED_KEYS = 10_000
_LONGEST_KEY_CHARACTERS = 80
_CONSTANTS = {None: "null", True: "true", False: "false"}


def too_deep() -> InputError:
    """Return the error to raise for JSON that is nested too deeply."""
    return InputError(f"the JSON is nested more than {NESTING} deep")


def flatten(value: object) -> bytes:
    """Return a JSON value as indented `key: value` text, with the secrets under credential-like keys redacted."""
    if isinstance(value, str):
        return encode(value)
    writer = Writer()
    writer.write(value, "", 0)
    return encode("".join(writer.pieces)).removeprefix(b"\n")


def indent(depth: int) -> str:
    """Return a line break followed by the indentation for this depth of nesting."""
    return "\n" + "  " * min(depth, 8)  # capped, so that deep nesting stays linear


class Writer:
    """Writes JSON values as indented `key: value` text, by appending strings to `pieces`.

    Secrets under credential-like keys are redacted here, since only here is their extent known.
    """

    _strengths: dict[str, int] = {}  # noqa: RUF012  # shared, since event after event has the same keys

    def __init__(self) -> None:
        self.pieces: list[str] = []

    def write(self, value: Any, key: str, depth: int) -> None:
        """Append a JSON value as text to `pieces`, indented for nesting level `depth`.

        `key` is the value's key, which the caller has already written; here it only helps to recognize secrets.
        """
        add = self.pieces.append
        kind = type(value)
        if not (value and (kind is dict or kind is list)):
            add((" " if depth else "") + self._scalar_text(value, key))
            return
        if depth >= NESTING:
            raise too_deep()
        margin = indent(depth)
        if kind is list:
            for item in value:
                add(margin + "-")
                self.write(item, key, depth + 1)
            return
        strengths = self._strengths
        for name, item in value.items():
            # A short cut for the common case, which matters at a million small objects.
            if type(item) in (str, int, float) and strengths.get(name) == 0:
                add(f"{margin}{name}: {item}")
            else:
                add(f"{margin}{name}:")
                self.write(item, key if name == "value" and self.strength(key) else name, depth + 1)

    def strength(self, key: str) -> int:
        """Return how strongly a JSON key suggests that its value is a credential; 0 if it does not. Cached."""
        if key not in self._strengths:
            strength = _credential_strength(encode(key[-_LONGEST_KEY_CHARACTERS:]))
            if len(self._strengths) > _MOST_CACHED_KEYS or len(key) > _LONGEST_KEY_CHARACTERS or key == "value":
                return strength
            self._strengths[key] = strength
        return self._strengths[key]

    def _scalar_text(self, value: Any, key: str) -> str:
        """Return a JSON scalar as text, or a redaction marker if its key and its shape show it to be a secret."""
        if value is None or isinstance(value, bool):
            return _CONSTANTS[value]
        text = str(value)
        if strength := self.strength(key):
            from membrick.stages.redact.clues import names, values

            if values.is_secret_literal(encode(text[:4096]), strong=strength == names.STRONG):
                return f"{MARKER.decode()}{names.kind_of(encode(key))}]"
        return text


def _credential_strength(name: bytes) -> int:
    """Return a score for how strongly a JSON key's name, such as `password`, suggests that its value is secret.

    Scores below `names.WEAK` become 0: such values are left to the redaction rules for plain text.
    """
    if max(map(name.lower().find, NAME_TRIGGERS)) < 0:
        return 0
    from membrick.stages.redact.clues import names

    strength = names.strength(name)
    return strength if strength >= names.WEAK else 0
