"""Reading long sessions and long texts a page at a time, at a cost that does not grow with the text."""

import re
from collections.abc import Iterator
from datetime import datetime
from itertools import pairwise

from membrick.pipeline.service.history.shown import Message, Structure
from membrick.pipeline.service.results import ShownEvent, TextPage, as_datetime, memory_fields
from membrick.pipeline.store import session_list, sides
from membrick.pipeline.store.reader import Row, StoreReader
from membrick.pipeline.store.session_list import Position
from membrick.stages import layout
from membrick.stages.printable import printable
from membrick.stages.redact.injected import typed_words

_TALK_BYTES = 12_000  # shown of each side of a turn or a note
_TOOL_BYTES = 2_400  # shown of each side of a tool call
_TURN_WEIGHT = 6  # a turn takes the room of this many calls
_FULL_WEIGHT = 120  # from here on, a page ends at the next break between two exchanges
_OVERFULL_WEIGHT = 240  # here a page ends even in the middle of an exchange
_LONGEST_CHARACTER_BYTES = 4
_MOST_READ_BYTES = 512_000  # of one side, to find its structure
_UNLABELLED_KINDS = (layout.NOTE, layout.SUMMARY, layout.RUN)
_FENCE = re.compile(rb"\s*(?:[-*+] +|\d+[.)] +)?(?:(`{3,})[^`]*|(~{3,}).*)")


def turns_come_last(provider: str) -> bool:
    """Return True if the agent program `provider` timestamps a turn (prompt and answer) after its tool calls.

    Only AgentFlow does, since its turn is captured whole when it ends. The others use the time of the prompt.
    """
    return provider == "rooagi_runtime"


def pages_of(store: StoreReader, session: str, provider: str) -> Iterator[list[Position]]:
    """Yield the positions of the events on each page of a session, breaking between exchanges where possible.

    Pages are counted from the start, so that a page keeps its number while the session grows.
    """
    page = list[Position]()
    weight = 0
    for position in session_list.positions(store, session):
        is_between_exchanges = bool(page) and _boundary_event(page[-1], position, provider).kind == layout.TURN
        if weight >= (_FULL_WEIGHT if is_between_exchanges else _OVERFULL_WEIGHT):
            yield page
            page = []
            weight = 0
        page.append(position)
        weight += _TURN_WEIGHT if position.kind == layout.TURN else 1
    if page:
        yield page


def boundaries(pages: list[list[Position]], provider: str) -> list[datetime | None]:
    """Return the time at which each page begins, then that at which the last ends. The outer two are None."""
    inner = (_boundary_event(earlier[-1], later[0], provider).created_at for earlier, later in pairwise(pages))
    return [None, *map(as_datetime, inner), None]


def _boundary_event(earlier: Position, later: Position, provider: str) -> Position:
    """Return the event whose time dates a page break between two adjacent events.

    That is `later`, or `earlier` if the host dates a turn after its tool calls. It is a turn if the break falls
    between two exchanges (a turn with its tool calls).
    """
    return earlier if turns_come_last(provider) else later


def shown_event(store: StoreReader, row: Row, root: str) -> ShownEvent:
    """Return a stored row as a `ShownEvent` for display: split into input and reply, each clipped if long.

    Only the label that Membrick put at the start of each part is removed; similar text elsewhere is the author's.
    """
    most_bytes = _TOOL_BYTES if row.kind in layout.TOOL_KINDS else _TALK_BYTES
    reply_at = _reply_start(row)
    passages = _reply_passages(store, row, most_bytes)
    has_failed = row.provenance.failed or passages[0].startswith(layout.LABELS["error"])
    code_lines = _lines_of_open_fence(store, row, passages[1]) if len(passages) > 1 else 0
    passages[0] = layout.without_label(passages[0])
    structure = Structure(
        messages=messages(store, row),
        argument_lines=tuple(row.details.get("argument_lines", ())),
        is_first_side_cut=reply_at > most_bytes + len(layout.GAP),
        code_lines=code_lines,
        step=store.call_and_result(row)[-1].id if row.kind == layout.TOOL_RESULT else row.id,
        evidence=tuple(row.details.get("evidence", ())),
        is_by_agent=row.details.get("author") == "agent",
    )
    first_side = _prompt_or_input(store, row, most_bytes)
    return ShownEvent(
        **memory_fields(row, root, _display_text(typed_words(first_side) if row.kind == layout.TURN else first_side)),
        reply=tuple(map(_display_text, passages)) if any(map(_display_text, passages)) else (),
        clipped=structure.is_first_side_cut or len(passages) > 1,
        failed=has_failed,
        command=row.call.command_line,
        structure=structure,
    )


def messages(store: StoreReader, row: Row) -> tuple[Message, ...]:
    """Return what the person typed in a turn: its prompt, then each later message. Empty for any other kind of row."""
    if row.kind != layout.TURN:
        return ()
    later = row.details.get("later_messages", [])
    most_bytes = _MOST_READ_BYTES if later else _TALK_BYTES
    lines = _prompt_or_input(store, row, most_bytes).split(b"\n")
    times = {0: row.created_at}
    for each in later:
        # A blank line stands before each, unless a later redaction has moved the lines.
        if 0 < each["line"] < len(lines) and not lines[each["line"] - 1]:
            times[each["line"]] = each["at"]
    found = []
    for start, end in pairwise([*sorted(times), len(lines)]):
        text = typed_words(b"\n".join(lines[start:end]))  # format 1 kept hosts' wrappers
        is_cut = len(text) > _TALK_BYTES or (end == len(lines) and _reply_start(row) > most_bytes + len(layout.GAP))
        found.append(Message(as_datetime(times[start]), _display_text(text[:_TALK_BYTES]), is_cut))
    return tuple(found)


def _reply_start(row: Row) -> int:
    """Return the byte offset at which a memory's answer or output starts, or the text's size if it has none.

    A note that happens to be laid out like a turn is one text.
    """
    return row.size if row.reply_at is None or row.kind in _UNLABELLED_KINDS else row.reply_at


def _prompt_or_input(store: StoreReader, row: Row, most_bytes: int) -> bytes:
    """Return up to `most_bytes` of a memory's prompt, tool input or note, without the prefix that Membrick added."""
    text = sides.between(store, row, 0, min(most_bytes, _reply_start(row)))
    return text if row.kind in _UNLABELLED_KINDS else layout.without_label(text)


def _reply_passages(store: StoreReader, row: Row, most_bytes: int) -> list[bytes]:
    """Return a memory's answer or output as one passage, or as its start and its end if over `most_bytes`.

    The two passages are cut between lines where they have several.
    """
    reply_at = _reply_start(row)
    if row.size - reply_at <= most_bytes:
        return [sides.between(store, row, reply_at, row.size)]
    start = sides.between(store, row, reply_at, reply_at + most_bytes // 2)
    end = sides.between(store, row, row.size - most_bytes // 2, row.size)
    return [start.rpartition(b"\n")[0] if start.count(b"\n") > 1 else start, end.partition(b"\n")[2] or end]


def _lines_of_open_fence(store: StoreReader, row: Row, ending: bytes) -> int:
    """Return how many leading lines of `ending`, the tail of a clipped answer, are in a code block opened before it.

    If the answer is too long to scan, count every line, since code is displayed verbatim.
    """
    if row.kind in layout.TOOL_KINDS:
        return 0
    lines = _display_text(ending).encode().split(b"\n")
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
    """Return the marker (such as three backticks) of the Markdown code block open after `line`; b"" if none is.

    `fence` is the marker of the block that was open before the line, or b"".
    """
    if fence:
        is_closing = line.strip().startswith(fence) and not line.strip().strip(fence[:1])
        return b"" if is_closing else fence
    opening = _FENCE.fullmatch(line)
    return opening[1] or opening[2] if opening else b""


def _display_text(text: bytes) -> str:
    """Return bytes as printable text without the blank lines around it. The first line keeps its indent."""
    return printable(text.decode(errors="ignore")).rstrip().lstrip("\n")


def text_page(store: StoreReader, row: Row, root: str, offset: int, most_bytes: int) -> TextPage:
    """Return about `most_bytes` of a memory's text, from the byte `offset` on.

    Both ends move on to the start of a character, so that pages which meet lose nothing between them.
    """
    offset = min(max(offset, 0), row.size)
    text = sides.between(store, row, offset, min(offset + most_bytes + _LONGEST_CHARACTER_BYTES, row.size))
    start = _character_start(text, 0)
    end = _character_start(text, min(most_bytes, len(text)))
    content = text[start:end].decode(errors="replace")
    return TextPage(**memory_fields(row, root, content, offset), start=offset + start, end=offset + end, size=row.size)


def _character_start(text: bytes, at: int) -> int:
    """Return the first offset from `at` on at which a UTF-8 character starts, or else the text's end."""
    while at < len(text) and text[at] & 0xC0 == 0x80:  # a continuation byte
        at += 1
    return at
