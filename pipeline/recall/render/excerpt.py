"""The part of a capture that a query is about."""

from __future__ import annotations

from membrick.stages import layout
from membrick.stages.printable import fold, printable

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    from membrick.pipeline.recall.query.parse import Term
    from membrick.pipeline.store.reader import Row, StoreReader

_PIECE_BYTES = 260  # a longer line is chosen from in parts
_CHUNKS_READ = 5
_GAP = " … "


def excerpt(store: StoreReader, row: Row, offset: int, terms: Sequence[Term], budget: int) -> str:
    """Return the lines of a memory that best match the search terms, in at most `budget` bytes.

    For a turn, quote both prompt and answer; for a tool result, both input and output.
    """
    reply_at = row.reply_at if row.kind in (layout.TURN, layout.TOOL_RESULT) else None
    if not reply_at:
        return best_lines(as_text(store.chunk_at(row, offset)[1]), terms, budget)
    first, second = (best_chunk(store, row, span, offset, terms) for span in ((0, reply_at), (reply_at, row.size)))
    labels = ("User: ", "Assistant: ") if row.kind == layout.TURN else ("Input: ", "Result: ")
    if second.startswith(layout.LABELS["error"]):
        labels = labels[0], "Error: "
    asked, answered = (as_text(layout.without_label(side)) for side in (first, second))
    room = budget - len("\n".join(labels))
    opening = best_lines(asked, terms, max(room // 3, room - size(answered)))
    reply = best_lines(answered, terms, room - size(opening), with_ending=row.kind == layout.TURN)
    return f"{labels[0]}{opening}\n{labels[1]}{reply}"


def best_chunk(store: StoreReader, row: Row, span: tuple[int, int], hit: int, terms: Sequence[Term]) -> bytes:
    """Return roughly one chunk of text from the byte range `span` of a memory.

    Take the chunk at the search match's offset `hit` if that is in range, or else the best match of the first few.
    """
    at, end = span
    most = _CHUNKS_READ if terms else 2
    if at <= hit < end and terms:
        at = hit
        most = 1
    options: list[bytes] = []
    while at < end and len(options) < most:
        start, text = store.chunk_at(row, at)
        options.append(text[at - start : end - start])
        at = start + len(text) if text else end
    if len(options) > 1 and len(options[0]) < 1000:  # only the tail of the chunk in which this side begins
        options[:2] = [options[0] + options[1]]
    if len(options) <= 1:
        return b"".join(options)
    folded = {option: fold(option.decode(errors="ignore")) for option in options}
    return max(options, key=lambda option: sum(term.mass for term in terms if term.needle in folded[option]))


def best_lines(text: str, terms: Sequence[Term], budget: int, *, with_ending: bool = False) -> str:
    """Return a text cut to `budget` bytes: the lines that match the terms best and those around them, in order.

    `with_ending` also keeps the last line if there is room, since an answer concludes there.
    """
    if size(text) <= budget:
        return text
    pieces = _pieces(text, min(_PIECE_BYTES, budget // 2))
    chosen: set[int] = set()
    room = budget - size(_GAP)

    def take(at: int) -> bool:
        """Add `pieces[at]` to the excerpt and return True, unless it is out of range, already chosen or too long."""
        nonlocal room
        joins = (at - 1 in chosen) + (at + 1 in chosen)
        cost = size(pieces[at]) + size(_GAP) * (1 - joins) if 0 <= at < len(pieces) else room + 1
        if at in chosen or cost > room:
            return False
        chosen.add(at)
        room -= cost
        return True

    anchors = [at for at in _best_pieces(pieces, text, terms) if room > budget // 4 and take(at)] or [-1]
    if with_ending and room > budget // 2:
        take(len(pieces) - 1)
    edges = [(at, step) for step in (1, 1, -1) for at in anchors]  # what follows a match tends to answer it
    while edges:
        edges = [(at, step) for at, step in (_next_unchosen(chosen, *edge) for edge in edges) if take(at)]
    shown = "".join((_GAP if at and at - 1 not in chosen else "") + pieces[at] for at in sorted(chosen))
    return shown.replace("\n" + _GAP, "\n… ").strip() + ("" if len(pieces) - 1 in chosen else _GAP.rstrip())


def _next_unchosen(chosen: set[int], at: int, step: int) -> tuple[int, int]:
    """Step from index `at` by `step` (1 or -1) until an index is not in `chosen`, and return (that index, `step`)."""
    at += step
    while at in chosen:
        at += step
    return at, step


def _best_pieces(pieces: list[str], text: str, terms: Sequence[Term]) -> list[int]:
    """Return the indexes of up to four `pieces` (lines or sentences of `text`) that best match the terms.

    Each pick halves the weight of its terms, so that the next pick tends to cover other terms.
    """
    whole = fold(text)
    weights = {term.needle: term.mass for term in terms if term.needle in whole}
    has: dict[int, list[str]] = {}
    seen = set()
    for at, piece in enumerate(pieces):
        if piece not in seen:
            seen.add(piece)
            folded = fold(piece)
            if needles := [needle for needle in weights if needle in folded]:
                has[at] = needles
    best: list[int] = []
    while has and len(best) < 4:
        best.append(max(has, key=lambda at: sum(weights[needle] for needle in has[at])))
        for needle in has.pop(best[-1]):
            weights[needle] *= 0.5
    return best


def _pieces(text: str, longest: int) -> list[str]:
    """Return a text's lines, with those over about `longest` bytes split after a sentence or else a word."""
    pieces = []
    for line in text.splitlines(keepends=True):
        limit = longest if line.isascii() else max(1, longest * len(line) // size(line))
        while len(line) > limit:
            cut = max(line.rfind(mark, limit // 4, limit) + len(mark) for mark in (". ", "? ", "! ", "。"))
            if cut <= 2:
                cut = line.rfind(" ", 0, limit) + 1 or limit
            pieces.append(line[:cut])
            line = line[cut:]
        pieces.append(line)
    return pieces


def as_text(stored: bytes) -> str:
    """Return stored bytes as printable text, stripped."""
    return printable(stored.decode(errors="ignore")).strip()


def size(text: str) -> int:
    """Return a text's length in UTF-8 bytes."""
    return len(text) if text.isascii() else len(text.encode())
