"""JSON as readable text: strings stand verbatim, with real line breaks, beside their keys."""

from __future__ import annotations

from membrick.config.base.errors import InputError
from membrick.config.limits import NESTING
from membrick.stages.redact.signs import OF_NAMES
from membrick.stages.redact.span import MARKER
from membrick.stages.text import encode

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_MOST_KEYS = 10_000
_LONGEST_KEY = 80
_CONSTANTS = {None: "null", True: "true", False: "false"}


def too_deep() -> InputError:
    """The error for JSON that is nested too deeply."""
    return InputError(f"the JSON is nested more than {NESTING} deep")


def flatten(value: object) -> bytes:
    """A JSON value as readable text."""
    if isinstance(value, str):
        return encode(value)
    writer = Writer()
    writer.write(value, "", 0)
    return encode("".join(writer.pieces)).removeprefix(b"\n")


def indent(depth: int) -> str:
    """A line break, and the margin for this depth."""
    return "\n" + "  " * min(depth, 8)  # capped, so that deep nesting stays linear


class Writer:
    """Appends to `pieces`. Values under credential-like keys go here, since only here is their extent known."""

    _strengths: dict[str, int] = {}  # noqa: RUF012  # shared, since event after event has the same keys

    def __init__(self) -> None:
        self.pieces: list[str] = []

    def write(self, value: Any, key: str, depth: int) -> None:
        """Write a value that stands under `key`, after its label."""
        add = self.pieces.append
        kind = type(value)
        if not (value and (kind is dict or kind is list)):
            add((" " if depth else "") + self._scalar(value, key))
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
        """How strongly a key announces a credential; 0 if it does not."""
        if key not in self._strengths:
            strength = _strength(encode(key[-_LONGEST_KEY:]))
            if len(self._strengths) > _MOST_KEYS or len(key) > _LONGEST_KEY or key == "value":
                return strength
            self._strengths[key] = strength
        return self._strengths[key]

    def _scalar(self, value: Any, key: str) -> str:
        """A plain value as text, or a marker if its key shows it to be a secret."""
        if value is None or isinstance(value, bool):
            return _CONSTANTS[value]
        text = str(value)
        if strength := self.strength(key):
            from membrick.stages.redact.clues import names, values

            if values.is_secret_literal(encode(text[:4096]), strong=strength == names.STRONG):
                return f"{MARKER.decode()}{names.kind_of(encode(key))}]"
        return text


def _strength(name: bytes) -> int:
    """How strongly a name says that its value is secret. It is 0 for a faint one, which the rules for text judge."""
    if max(map(name.lower().find, OF_NAMES)) < 0:
        return 0
    from membrick.stages.redact.clues import names

    strength = names.strength(name)
    return strength if strength >= names.WEAK else 0
