"""Candidates that have the query's words."""

from __future__ import annotations

from membrick.pipeline.recall.query.weigh import affordable, weighted
from membrick.pipeline.recall.rank.candidate import Candidate
from membrick.pipeline.store.reader import Where
from membrick.stages import layout

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable

    from membrick.pipeline.index.reader import IndexReader
    from membrick.pipeline.recall.query.parse import Query
    from membrick.pipeline.store.reader import StoreReader


def find(
    query: Query, index: IndexReader, store: StoreReader, where: Where, *, pool: int, talk_only: bool
) -> dict[int, Candidate]:
    """Search the index for the query's words, and return {row number (`seq`): candidate} for the memories found.

    `pool` is about how many text chunks to fetch. `talk_only` leaves out tool calls and their output.
    """
    terms = weighted(affordable(query.terms))
    found = dict[int, Candidate]()
    if not terms:
        return found

    def add(scores: dict[int, float], condition: Where = where) -> int:
        """Turn {chunk number: score} hits into candidates in the search's result `found`; return the number of hits.

        Only memories that pass the filter `condition` are added, each with its best-scoring chunk.
        """
        for chunk, offset, row in store.owners(scores, condition):
            if row.seq not in found or found[row.seq].text_score < scores[chunk]:
                found[row.seq] = Candidate(row, offset, scores[chunk], chunk)
        return len(scores)

    among = store.chunks_where(where) if where.narrows else None
    full = add(index.best(terms, pool, talk_only=talk_only, among=among)) == pool
    if full and len(found) < pool // 2:  # a few huge captures filled the pool
        add(index.best(terms, 10 * pool, talk_only=talk_only, among=among))
    if full and sum(candidate.row.kind in layout.CONVERSATION_KINDS for candidate in found.values()) < pool // 5:
        add(index.best(terms, pool // 2, talk_only=True, among=among))
    if query.period and not where.narrows:
        dated = Where(since=query.period.start, before=query.period.end, standing=where.standing)
        add(index.best(terms, pool // 2, among=store.chunks_where(dated, 5000)), dated)
    note_matches(query, index, store, found.values())
    return found


def note_matches(query: Query, index: IndexReader, store: StoreReader, candidates: Iterable[Candidate]) -> None:
    """Set each candidate's `matched` to the query terms that occur in its best-matching chunk of text.

    A candidate that keyword search did not find has no such chunk, so its first chunk is used.
    """
    chunks = [(each.chunk or store.first_chunk(each.row), each) for each in candidates]
    bits = index.matched(weighted(query.terms), [chunk for chunk, _ in chunks]) if chunks and query.terms else {}
    for chunk, candidate in chunks:
        has = bits.get(chunk, 0)
        candidate.matched = [term for number, term in enumerate(query.terms) if has >> number & 1]
