"""Reading long sessions and long texts a page at a time, at a cost that does not grow with the text."""

import re
from collections.abc import Iterator
from datetime import datetime
from itertools import pairwise

from membrick.pipeline.service.history.shown import Message, Structure
from membrick.pipeline.service.results import ShownEvent, TextPage, as_datetime, fields_of
from membrick.pipeline.store import session_list, sides
from membrick.pipeline.store.reader import Row, StoreReader
from membrick.pipeline.store.session_list import Position
from membrick.stages import layout
from membrick.stages.printable import printable
from membrick.stages.redact.injected import typed_words

# of each side
_TALK_BYTES = 12_000
_TOOL_BYTES = 2_400
_TURN_WEIGHT = 6  # a turn takes the room of this many calls
# past the one a page ends between two turns, and at the other in the middle of one
_FULL = 120
_OVERFULL = 240
_LONGEST_CHARACTER = 4
_MOST_READ_BYTES = 512_000  # of one side, to find its structure
_UNLABELLED_KINDS = (layout.NOTE, layout.SUMMARY, layout.RUN)
_FENCE = re.compile(rb"\s*(?:[-*+] +|\d+[.)] +)?(?:(`{3,})[^`]*|(~{3,}).*)")


def turns_come_last(provider: str) -> bool:
    """Whether a session's turns are dated after their tool calls.

    AgentFlow's turn is captured whole when it ends. Other hosts' are dated by their prompt.
    """
    return provider == "rooagi_runtime"


def pages_of(store: StoreReader, session: str, provider: str) -> Iterator[list[Position]]:
    """The pages of a session. Counted from the start, so that a page keeps its number while the session grows."""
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
    """A memory in its two sides. Only the label at the start of each is ours: all else is as it was typed."""
    most = _TOOL_BYTES if row.kind in layout.TOOL_KINDS else _TALK_BYTES
    reply_at = _reply_start(row)
    passages = _reply_passages(store, row, most)
    has_failed = row.provenance.failed or passages[0].startswith(layout.LABELS["error"])
    code_lines = _lines_of_open_fence(store, row, passages[1]) if len(passages) > 1 else 0
    passages[0] = layout.without_label(passages[0])
    structure = Structure(
        messages=messages(store, row),
        argument_lines=tuple(row.details.get("argument_lines", ())),
        is_first_side_cut=reply_at > most + len(layout.GAP),
        code_lines=code_lines,
        step=store.step(row)[-1].id if row.kind == layout.TOOL_RESULT else row.id,
        evidence=tuple(row.details.get("evidence", ())),
        is_by_agent=row.details.get("author") == "agent",
    )
    first_side = _first_side(store, row, most)
    return ShownEvent(
        **fields_of(row, root, _shown(typed_words(first_side) if row.kind == layout.TURN else first_side)),
        reply=tuple(map(_shown, passages)) if any(map(_shown, passages)) else (),
        clipped=structure.is_first_side_cut or len(passages) > 1,
        failed=has_failed,
        command=row.call.command_line,
        structure=structure,
    )


def messages(store: StoreReader, row: Row) -> tuple[Message, ...]:
    """What the person typed in a turn: its prompt, and each later message."""
    if row.kind != layout.TURN:
        return ()
    later = row.details.get("later_messages", [])
    most = _MOST_READ_BYTES if later else _TALK_BYTES
    lines = _first_side(store, row, most).split(b"\n")
    times = {0: row.created_at}
    for each in later:
        # A blank line stands before each, unless a later redaction has moved the lines.
        if 0 < each["line"] < len(lines) and not lines[each["line"] - 1]:
            times[each["line"]] = each["at"]
    found = []
    for start, end in pairwise([*sorted(times), len(lines)]):
        text = typed_words(b"\n".join(lines[start:end]))  # format 1 kept hosts' wrappers
        is_cut = len(text) > _TALK_BYTES or (end == len(lines) and _reply_start(row) > most + len(layout.GAP))
        found.append(Message(as_datetime(times[start]), _shown(text[:_TALK_BYTES]), is_cut))
    return tuple(found)


def _reply_start(row: Row) -> int:
    """Where the second side starts, or else the end. A note that happens to be laid out like a turn is one text."""
    return row.size if row.reply_at is None or row.kind in _UNLABELLED_KINDS else row.reply_at


def _first_side(store: StoreReader, row: Row, most: int) -> bytes:
    text = sides.between(store, row, 0, min(most, _reply_start(row)))
    return text if row.kind in _UNLABELLED_KINDS else layout.without_label(text)


def _reply_passages(store: StoreReader, row: Row, most: int) -> list[bytes]:
    """The whole reply, or its start and its end, cut between lines where it has several."""
    reply_at = _reply_start(row)
    if row.size - reply_at <= most:
        return [sides.between(store, row, reply_at, row.size)]
    start = sides.between(store, row, reply_at, reply_at + most // 2)
    end = sides.between(store, row, row.size - most // 2, row.size)
    return [start.rpartition(b"\n")[0] if start.count(b"\n") > 1 else start, end.partition(b"\n")[2] or end]


def _lines_of_open_fence(store: StoreReader, row: Row, ending: bytes) -> int:
    """How many lines of an answer's ending belong to a fenced block that began before it.

    Where the answer is too long to tell, all of them count, since code is shown just as it stands.
    """
    if row.kind in layout.TOOL_KINDS:
        return 0
    lines = _shown(ending).encode().split(b"\n")
    if row.size - _reply_start(row) > _MOST_READ_BYTES:
        return len(lines)
    fence = b""
    before = layout.without_label(sides.between(store, row, _reply_start(row), row.size - len(ending)))
    for line in before.split(b"\n"):
        fence = _fence_after(line, fence)
    for number, line in enumerate(lines):
        if not fence:
            return number
        fence = _fence_after(line, fence)
    return len(lines)


def _fence_after(line: bytes, fence: bytes) -> bytes:
    """The fence that is open after a line of Markdown, given the one that was open before it."""
    if fence:
        is_closing = line.strip().startswith(fence) and not line.strip().strip(fence[:1])
        return b"" if is_closing else fence
    opening = _FENCE.fullmatch(line)
    return opening[1] or opening[2] if opening else b""


def _shown(text: bytes) -> str:
    """A text without the blank lines around it. Its first line keeps its indent."""
    return printable(text.decode(errors="ignore")).rstrip().lstrip("\n")


def text_page(store: StoreReader, row: Row, root: str, offset: int, most: int) -> TextPage:
    """A page of a memory's text.

    Both ends move on to the start of a character, so that pages which meet lose nothing between them.
    """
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
