"""A hook's input: one JSON object, bounded in size and in how long it may take to come."""

from __future__ import annotations

import os

from membrick.config import limits
from membrick.config.base import jsontext, system
from membrick.config.base.errors import InputError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


class UnreadableError(InputError):
    """Stdin did not hold one JSON object within the limits.

    `salvaged` has the members that look like absolute paths and could still be made out, so that the workspace can be
    found and can count the loss.
    """

    def __init__(self, cause: str, data: bytes) -> None:
        """Build the error for unreadable hook input `data`, with `cause` as its message.

        JSON fields in the first and last 64 KiB of `data` whose values are absolute paths are kept in `salvaged`.
        """
        super().__init__(f"{cause}; nothing was captured")
        import re

        ends = data[:65536] + b" " + data[-65536:]
        self.salvaged: dict[str, Any] = {}
        for name, value in re.findall(rb'"(\w{1,40})"\s{0,9}:\s{0,9}("/(?:[^"\\]|\\.){1,4096}+")', ends):
            try:
                self.salvaged.setdefault(name.decode(), jsontext.loads(value))
            except ValueError:
                pass


def read_object() -> dict[str, Any]:
    """Read and return the one JSON object on stdin. Raise `UnreadableError` with the cause if there is none."""
    data, closed = _read_bytes()
    if len(data) > limits.STDIN_BYTES:
        raise UnreadableError(f"stdin is over {limits.STDIN_BYTES // limits.MIB} MiB", data)
    try:
        payload = jsontext.loads(data)
    except RecursionError:
        raise UnreadableError(f"the JSON on stdin is nested more than {limits.NESTING} deep", data) from None
    except ValueError as error:
        problem = f"stdin is not valid JSON ({error})" if data.strip() else "stdin is empty"
        raise UnreadableError(problem if closed else "stdin stayed open without a whole JSON object", data) from None
    if not isinstance(payload, dict):
        raise UnreadableError("stdin is not a JSON object", data)
    return payload


def _read_bytes() -> tuple[bytes, bool]:
    """Read stdin until it closes, falls silent or passes the size limit. Return the bytes, and whether it closed."""
    pieces: list[bytes] = []
    size = 0
    while size <= limits.STDIN_BYTES and system.readable(0, limits.STDIN_SILENCE_SECONDS):
        if not (piece := os.read(0, 1 << 16)):
            return b"".join(pieces), True
        pieces.append(piece)
        size += len(piece)
    return b"".join(pieces), False
