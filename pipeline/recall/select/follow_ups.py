"""Where one turn runs on into the next: a question gets its reply there, in words that no query would match."""

from __future__ import annotations

from membrick.pipeline.recall.query import words
from membrick.pipeline.recall.query.parse import plain_words
from membrick.pipeline.recall.render.excerpt import passage
from membrick.pipeline.store.reader import Where
from membrick.stages import layout
from membrick.stages.printable import printable

TYPE_CHECKING = False
if TYPE_CHECKING:
    from membrick.pipeline.recall.query.parse import Query
    from membrick.pipeline.recall.rank import Candidate
    from membrick.pipeline.store.reader import Row, StoreReader

_REPLY_BYTES = 300
_POINTS_BACK = frozenset(("it", "that", "this", "those", "them", "one", "option", "yes", "no", "ok", "okay", "then"))


def carries_on(neighbour: Candidate, store: StoreReader) -> bool:
    """Whether a turn that matches nothing continues the matching one before it, and is not just the next topic."""
    if neighbour.follows is None:
        return False
    said = plain_words(_prompt(neighbour.row, store)[:400])
    subjects = [word for word in said if word not in words.STOP and word not in words.CHATTER]
    return (
        not subjects or not (_POINTS_BACK | words.CHANGE).isdisjoint(said[:8]) or _ends_asking(neighbour.follows, store)
    )


def add_replies(shown: list[Candidate], query: Query, store: StoreReader, budget: int) -> None:
    """When the assistant ends by asking something, the user's reply belongs with it."""
    seqs = {candidate.row.seq for candidate in shown}
    for candidate in shown:
        row, room = candidate.row, min(_REPLY_BYTES, budget - len(candidate.excerpt.encode()) - 20)
        if row.kind == layout.TURN and room >= 100 and _ends_asking(row, store):
            for after in store.beside(row, Where(session=row.session, kind=layout.TURN), later=True, limit=1):
                if after.seq not in seqs and not after.superseded_by and (reply := _prompt(after, store)):
                    candidate.excerpt += f"\nUser, next: {passage(reply, query.terms, room)}"


def _ends_asking(row: Row, store: StoreReader) -> bool:
    answer_bytes = 0 if row.reply_at is None else row.size - row.reply_at
    ending = store.chunk_at(row, row.size)[1][-min(answer_bytes, 120) :] if answer_bytes else b""
    return b"?" in ending or "？".encode() in ending


def _prompt(row: Row, store: StoreReader) -> str:
    opening = store.chunk_at(row, 0)[1][: row.reply_at]
    return printable(layout.without_labels(opening).decode(errors="ignore")).strip()
