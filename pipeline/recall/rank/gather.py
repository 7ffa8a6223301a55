"""One ranked list of passages, from every source."""

from __future__ import annotations

from membrick.pipeline.recall.rank import by_words, passages
from membrick.pipeline.recall.rank.candidate import Candidate
from membrick.pipeline.store.reader import Where
from membrick.stages import layout

TYPE_CHECKING = False
if TYPE_CHECKING:
    from membrick.pipeline.index.reader import IndexReader
    from membrick.pipeline.recall.query.parse import Query
    from membrick.pipeline.store.reader import StoreReader

_SEEDS = 10  # the best turns, whose neighbours become candidates too


class Source:
    """One workspace's memory, open for reading."""

    def __init__(self, index: IndexReader, store: StoreReader) -> None:
        self.index, self.store = index, store


def gather(query: Query, source: Source, where: Where, *, wanted: int, for_task: bool = False) -> list[Candidate]:
    """Best first, one for each capture. A task is matched against conversation alone."""
    index, store = source.index, source.store
    found = by_words.find(query, index, store, where, pool=max(by_words.POOL, 4 * wanted), talk_only=for_task)
    relevance = passages.by_words(query, found.values())
    links = set() if for_task else _add_neighbours(found, relevance, store)
    ranked = passages.ranked(query, found.values(), relevance, links)
    by_words.note_matches(query, index, store, [each for each in ranked[: 4 * wanted] if not each.chunk])
    return ranked


def _add_neighbours(
    found: dict[int, Candidate], relevance: dict[int, float], store: StoreReader
) -> set[tuple[int, int]]:
    turns = [each.row for each in found.values() if each.row.kind == layout.TURN and each.row.session]
    links = set()
    for row in sorted(turns, key=lambda row: -relevance[row.seq])[:_SEEDS]:
        session = Where(session=row.session, kind=layout.TURN)
        for later in (False, True):
            for other in store.beside(row, session, later=later, limit=1):
                found.setdefault(other.seq, Candidate(other))
                links.add((row.seq, other.seq) if later else (other.seq, row.seq))
    return links
