"""Scoring captures against a query. `docs/recall.md` gives the reasons for the weights."""

from __future__ import annotations

from membrick.config.base.times import DAY
from membrick.pipeline.store.reader import Where
from membrick.stages import layout

TYPE_CHECKING = False
if TYPE_CHECKING:
    from membrick.pipeline.index.reader import IndexReader
    from membrick.pipeline.recall.query.parse import Query, Term
    from membrick.pipeline.store.reader import Row, StoreReader

_POOL = 50
_SEEDS = 10  # the best turns, whose neighbours become candidates too
_PREVIOUS, _NEXT, _SESSION = 0.3, 0.2, 0.5
_KIND_WEIGHTS = {layout.NOTE: 2.0, layout.TOOL_RESULT: 0.75, layout.TOOL_CALL: 0.6, layout.RUN: 0.3}
_UNANSWERED = 0.8
_IN_PERIOD = 1.0
_RECENCY, _HALF_LIFE = 0.08, 30 * DAY
_COVERAGE = 0.5


class Candidate:
    """A capture and its best chunk. `text_score` is BM25; `score` has everything in it."""

    def __init__(self, row: Row, offset: int = 0, text_score: float = 0.0, chunk: int = 0) -> None:
        self.row, self.offset, self.text_score, self.chunk = row, offset, text_score, chunk
        self.matched: list[Term] = []
        self.score = 0.0
        self.excerpt = ""
        self.follows: Row | None = None  # for a neighbour: the matching turn just before it


def rank(query: Query, reader: IndexReader, store: StoreReader, where: Where, wanted: int) -> list[Candidate]:
    """Best first, one for each capture."""
    found = _by_words(query, reader, store, where, wanted)
    if not found:
        return []
    relevance = _relevance(query, found)
    context = _from_neighbours(found, relevance, store)
    best_in: dict[str, float] = {}
    for seq, candidate in found.items():
        if candidate.row.kind == layout.TURN:
            best_in[candidate.row.session] = max(best_in.get(candidate.row.session, 0), relevance[seq])
    for seq, candidate in found.items():
        # Only turns draw on their session: it harms tool output, most of which says nothing of its neighbours.
        session = best_in[candidate.row.session] if candidate.row.kind == layout.TURN else relevance[seq]
        blended = relevance[seq] + context.get(seq, 0) + _SESSION * session
        candidate.score = blended * _prior(candidate.row, query)
    ranked = sorted(found.values(), key=lambda candidate: (candidate.score, candidate.row.order), reverse=True)
    _match_neighbours(query, reader, store, ranked[: 2 * wanted])  # one further down will not be shown
    return ranked


def _by_words(query: Query, reader: IndexReader, store: StoreReader, where: Where, wanted: int) -> dict[int, Candidate]:
    """The first source of candidates. Another, such as embeddings, would add to what this returns."""
    terms, found = query.weighted(), dict[int, Candidate]()
    if not terms:
        return found

    def add(scores: dict[int, float], condition: Where = where) -> int:
        for chunk, offset, row in store.owners(scores, condition):
            if row.seq not in found or found[row.seq].text_score < scores[chunk]:
                found[row.seq] = Candidate(row, offset, scores[chunk], chunk)
        return len(scores)

    among = store.chunks_where(where) if where.narrows else None
    pool = max(_POOL, 4 * wanted)
    full = add(reader.best(terms, pool, among=among)) == pool
    if full and len(found) < pool // 2:  # a few huge captures filled the pool
        add(reader.best(terms, 10 * pool, among=among))
    if full and sum(candidate.row.kind in layout.TALK_KINDS for candidate in found.values()) < pool // 5:
        add(reader.best(terms, pool // 2, talk_only=True, among=among))
    if query.period and not where.narrows:
        dated = Where(since=query.period.start, before=query.period.end)
        add(reader.best(terms, pool // 2, among=store.chunks_where(dated, 5000)), dated)
    bits = reader.matched(terms, [candidate.chunk for candidate in found.values()])
    for candidate in found.values():
        candidate.matched = query.among(bits.get(candidate.chunk, 0))
    return found


def _relevance(query: Query, found: dict[int, Candidate]) -> dict[int, float]:
    """From 0 to 1. BM25 alone lets one rare word in a short text beat the text that has all the words."""
    whole = sum(term.mass for term in query.terms)
    raw = {
        seq: candidate.text_score * (sum(term.mass for term in candidate.matched) / whole) ** _COVERAGE
        for seq, candidate in found.items()
    }
    best = max(raw.values()) or 1
    return {seq: score / best for seq, score in raw.items()}


def _from_neighbours(found: dict[int, Candidate], relevance: dict[int, float], store: StoreReader) -> dict[int, float]:
    """A question's answer often lies in the next turn, which repeats none of its words."""
    turns = [
        candidate.row for candidate in found.values() if candidate.row.kind == layout.TURN and candidate.row.session
    ]
    links = set()
    for row in sorted(turns, key=lambda row: -relevance[row.seq])[:_SEEDS]:
        session = Where(session=row.session, kind=layout.TURN)
        for later in (False, True):
            for other in store.beside(row, session, later=later, limit=1):
                neighbour = found.setdefault(other.seq, Candidate(other))
                neighbour.follows = row if later else neighbour.follows
                relevance.setdefault(other.seq, 0)
                links.add((row.seq, other.seq) if later else (other.seq, row.seq))
    context: dict[int, float] = {}
    for earlier, later_one in links:
        context[later_one] = context.get(later_one, 0) + _PREVIOUS * relevance[earlier]
        context[earlier] = context.get(earlier, 0) + _NEXT * relevance[later_one]
    return context


def _match_neighbours(query: Query, reader: IndexReader, store: StoreReader, best: list[Candidate]) -> None:
    unmatched = {store.first_chunk(each.row): each for each in best if not each.chunk}
    if unmatched:
        for chunk, bits in reader.matched(query.weighted(), list(unmatched)).items():
            unmatched[chunk].matched = query.among(bits)


def _prior(row: Row, query: Query) -> float:
    weight = _KIND_WEIGHTS.get(row.kind, 1.0)
    if row.kind == layout.TURN and row.reply_at is None:
        weight *= _UNANSWERED
    if query.period and query.period.start <= row.created_at < query.period.end:
        weight *= 1 + _IN_PERIOD
    return float(weight * (1 + _RECENCY * 0.5 ** (max(0, query.now - row.created_at) / _HALF_LIFE)))
