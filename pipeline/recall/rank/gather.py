"""One ranked list of passages, from every source."""

from __future__ import annotations

from membrick.pipeline.recall.rank import by_words, passages
from membrick.pipeline.recall.rank.candidate import Candidate
from membrick.pipeline.store.reader import Where
from membrick.stages import layout

TYPE_CHECKING = False
if TYPE_CHECKING:
    from membrick.config.workspace import Workspace
    from membrick.pipeline.index.embedder import Embedder
    from membrick.pipeline.index.reader import IndexReader
    from membrick.pipeline.recall.query.parse import Query
    from membrick.pipeline.store.reader import StoreReader

_BY_MEANING = 0.6  # candidates for each one by words
_SEEDS = 10  # the best turns, whose neighbours become candidates too


class Source:
    """One workspace's memory, open for reading. With no `embedder`, it is searched by words alone."""

    def __init__(self, workspace: Workspace, index: IndexReader, store: StoreReader, embedder: Embedder | None) -> None:
        self.workspace = workspace
        self.index = index
        self.store = store
        self.embedder = embedder


def gather(
    query: Query, source: Source, where: Where, *, pool: int, meaning: float = 0, for_task: bool = False
) -> list[Candidate]:
    """Return one candidate per matching memory, best first, found by words, by embedding or as an adjacent turn.

    `meaning` is the embedding's weight in the score. `for_task` leaves out tool calls and adjacent turns.
    """
    index = source.index
    store = source.store
    found = by_words.find(query, index, store, where, pool=pool, talk_only=for_task)
    relevance = passages.by_words(query, found.values())
    if meaning and _add_by_meaning(found, query, source, where, pool, talk_only=for_task):
        relevance = passages.fused(query, found.values(), relevance, meaning)
    links = set() if for_task else _add_neighbours(found, relevance, store, where)
    ranked = passages.ranked(query, found.values(), relevance, links)
    by_words.note_matches(query, index, store, [each for each in ranked[: pool // 2] if not each.chunk])
    return ranked


def _add_by_meaning(
    found: dict[int, Candidate], query: Query, source: Source, where: Where, pool: int, *, talk_only: bool
) -> bool:
    """Add the memories whose embeddings are nearest the query to `found`, and set every candidate's `similarity`.

    `pool` scales how many are added; `talk_only` skips tool calls. Return True if any similarity was computed.
    """
    if source.embedder is None or not query.said:
        return False
    from membrick.pipeline.recall.rank import by_meaning

    known = {each.row.id: each for each in found.values()}
    cosines = by_meaning.similarities(
        source.workspace, source.embedder, query.without_links, known, talk_only=talk_only
    )
    nearest = sorted(cosines.keys() - known.keys(), key=lambda memory: -cosines[memory])
    others = nearest if where.narrows else nearest[: int(_BY_MEANING * pool)]
    for row in source.store.with_ids(others, where):
        found[row.seq] = Candidate(row)
    for each in found.values():
        each.similarity = cosines.get(each.row.id)
    return bool(cosines)


def _add_neighbours(
    found: dict[int, Candidate], relevance: dict[int, float], store: StoreReader, where: Where
) -> set[tuple[int, int]]:
    """Add to the candidates in `found` the turns just before and after the most relevant turns, in the same session.

    Return the adjacent turns as (earlier, later) pairs of row numbers (`seq`), which also key both dicts.
    """
    turns = [each.row for each in found.values() if each.row.kind == layout.TURN and each.row.session]
    links = set()
    for row in sorted(turns, key=lambda row: -relevance[row.seq])[:_SEEDS]:
        session = Where(session=row.session, kind=layout.TURN, standing=where.standing)
        for later in (False, True):
            for other in store.beside(row, session, later=later, limit=1):
                found.setdefault(other.seq, Candidate(other))
                links.add((row.seq, other.seq) if later else (other.seq, row.seq))
    return links
