"""What the user marks with `<private>`."""

from __future__ import annotations

from membrick.stages.text import compiled

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

    from membrick.stages.redact.span import Span


def find_private(text: bytes, *, is_output: bool) -> Iterator[Span]:
    """Yield the span of each `<private>...</private>` passage, including the tags.

    An unclosed tag covers the rest of the text, except in tool output, where logs print `<private>` for hidden values.
    """
    if not is_output:
        for block in compiled(rb"(?is)<private>.*?(?:</private>|\Z)").finditer(text):
            yield *block.span(), "private"
        return
    opened = []
    for tag in compiled(rb"(?i)<(/?)private>").finditer(text):
        if not tag[1]:
            opened.append(tag.start())
        elif opened:
            yield opened.pop(), tag.end(), "private"
