"""The random part of a URL whose host or path says hook. Whoever has it can post there."""

from __future__ import annotations

import re

from membrick.stages.redact.clues import shapes

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

    from membrick.stages.redact.span import Span

_URL = re.compile(rb"://([\w.:@-]{1,255}+)((?:/[\w.:@%=+~-]{0,512}+){1,16}+)")
# What follows one of these is a revision or a record of a project that is named after hooks.
_NOT_A_HOOK = re.compile(rb"/(?:commits?|blob|tree|raw|archive|compare|pull|deliveries|packages)/|githubusercontent\.")
_SHORTEST_BYTES = 16
_SHORTEST_SEQUEL_BYTES = 8


def find_webhooks(text: bytes) -> Iterator[Span]:
    """Yield the span of the random, secret part of each webhook's URL in a text."""
    for url in _URL.finditer(text):
        if b"hook" not in url[0].lower():
            continue
        other = _NOT_A_HOOK.search(text, url.start(), url.end())
        parts = re.compile(rb"[^/]+").finditer(text, url.start(2), other.start() if other else url.end())
        start = 0
        end = 0
        for part in parts:
            value = part[0].rstrip(b".:")
            # The last unbroken series of random parts is the secret. Earlier ones are ids.
            is_sequel = part.start() == end + 1
            if shapes.is_random(value, _SHORTEST_SEQUEL_BYTES if is_sequel else _SHORTEST_BYTES):
                start = start if is_sequel else part.start()
                end = part.start() + len(value)
        if end:
            yield start, end, "webhook"
