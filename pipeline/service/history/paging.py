"""Reading long sessions and long texts a page at a time, at a cost that does not grow with the text."""

from collections.abc import Iterator
from datetime import datetime
from itertools import pairwise

from membrick.pipeline.recall.render.excerpt import as_text
from membrick.pipeline.service.results import ShownEvent, TextPage, as_datetime, fields_of
from membrick.pipeline.store import session_list, sides
from membrick.pipeline.store.reader import Row, StoreReader
from membrick.pipeline.store.session_list import Position
from membrick.stages import layout

# of each side
_TALK_BYTES = 12_000
_TOOL_BYTES = 2_400
_TURN_WEIGHT = 6  # a turn takes the room of this many calls
# past the one a page ends between two turns, and at the other in the middle of one
_FULL = 120
_OVERFULL = 240
_LONGEST_CHARACTER = 4


def turns_come_last(provider: str) -> bool:
    """AgentFlow's turn is captured whole when it ends. Other hosts' are dated by their prompt."""
    return provider == "rooagi_runtime"


def pages_of(store: StoreReader, session: str, provider: str) -> Iterator[list[Position]]:
    """Counted from the start, so that a page keeps its number while the session grows."""
    page = list[Position]()
    weight = 0
    for position in session_list.positions(store, session):
        if page and weight >= (_FULL if _edge(page[-1], position, provider).kind == layout.TURN else _OVERFULL):
            yield page
            page = []
            weight = 0
        page.append(position)
        weight += _TURN_WEIGHT if position.kind == layout.TURN else 1
    if page:
        yield page


def boundaries(pages: list[list[Position]], provider: str) -> list[datetime | None]:
    """When each page begins, and then when the last one ends."""
    inner = (_edge(earlier[-1], later[0], provider).created_at for earlier, later in pairwise(pages))
    return [None, *map(as_datetime, inner), None]


def _edge(earlier: Position, later: Position, provider: str) -> Position:
    """Of two neighbours, the one that is a turn if one exchange ends between them and the next begins."""
    return earlier if turns_come_last(provider) else later


def event(store: StoreReader, row: Row, root: str) -> ShownEvent:
    is_tool = row.kind in layout.TOOL_KINDS
    most = _TOOL_BYTES if is_tool else _TALK_BYTES
    reply_at = row.size if row.reply_at is None or row.kind == layout.NOTE else row.reply_at
    # A note that happens to be laid out like a turn is still one text.
    asked = (
        sides.between(store, row, 0, min(most, row.size))
        if row.kind == layout.NOTE
        else sides.prompt_or_input(store, row, most)
    )
    if row.size - reply_at <= most:
        passages = [sides.between(store, row, reply_at, row.size)]
    else:
        start = sides.between(store, row, reply_at, reply_at + most // 2)
        end = sides.between(store, row, row.size - most // 2, row.size)
        passages = [start.rpartition(b"\n")[0] if start.count(b"\n") > 1 else start, end.partition(b"\n")[2] or end]
    return ShownEvent(
        **fields_of(row, root, as_text(asked)),
        reply=tuple(filter(None, (as_text(layout.without_labels(passage)) for passage in passages))),
        clipped=max(reply_at, row.size - reply_at) > most,
        failed=row.provenance.failed or passages[0].startswith(layout.LABELS["error"]),
        command=row.call.command_line,
    )


def text_page(store: StoreReader, row: Row, root: str, offset: int, most: int) -> TextPage:
    """Both ends move on to the start of a character, so that pages which meet lose nothing between them."""
    offset = min(max(offset, 0), row.size)
    text = sides.between(store, row, offset, min(offset + most + _LONGEST_CHARACTER, row.size))
    start = _character_start(text, 0)
    end = _character_start(text, min(most, len(text)))
    content = text[start:end].decode(errors="replace")
    return TextPage(**fields_of(row, root, content, offset), start=offset + start, end=offset + end, size=row.size)


def _character_start(text: bytes, at: int) -> int:
    while at < len(text) and text[at] & 0xC0 == 0x80:  # a continuation byte
        at += 1
    return at
