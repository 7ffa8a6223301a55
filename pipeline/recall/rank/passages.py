"""Scoring single captures, as a function of plain records."""

from __future__ import annotations

from membrick.config.base.times import DAY
from membrick.stages import layout

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Collection, Iterable

    from membrick.pipeline.recall.query.parse import Query
    from membrick.pipeline.recall.rank.candidate import Candidate
    from membrick.pipeline.store.reader import Row

_COVERAGE_EXPONENT = 0.5
_LEAST_SPREAD = 0.2
_COVERED_ENOUGH = 0.5
_EXACT_WEIGHT = 3.0
_PREVIOUS_WEIGHT = 0.3
_NEXT_WEIGHT = 0.2
_SESSION_WEIGHT = 0.5
_KIND_WEIGHTS = {layout.NOTE: 2.0, layout.TOOL_RESULT: 0.75, layout.TOOL_CALL: 0.6, layout.RUN: 0.3}
_UNANSWERED_WEIGHT = 0.8
_SUPERSEDED_WEIGHT = 0.25
_IN_PERIOD_WEIGHT = 2.0
_RECENCY_WEIGHT = 0.08
_HALF_LIFE_MILLISECONDS = 30 * DAY


def by_words(query: Query, candidates: Collection[Candidate]) -> dict[int, float]:
    """Return {row number (`seq`): relevance from 0 to 1}, from each candidate's BM25 score and its query coverage.

    BM25 alone lets one rare word in a short text beat the text that has all the words.
    """
    whole = sum(term.mass for term in query.terms) or 1
    raw = {
        each.row.seq: each.text_score * (sum(term.mass for term in each.matched) / whole) ** _COVERAGE_EXPONENT
        for each in candidates
    }
    best = max(raw.values(), default=0) or 1
    return {seq: score / best for seq, score in raw.items()}


def fused(query: Query, candidates: Collection[Candidate], words: dict[int, float], meaning: float) -> dict[int, float]:
    """Return {seq: relevance}, blending each keyword score in `words` with embedding similarity, weighted `meaning`.

    A candidate that has a rare identifier from the query gets a bonus, so that it never loses to a paraphrase.
    """
    known = sorted(each.similarity for each in candidates if each.similarity is not None) or [0]
    floor = min(known[-1] - _LEAST_SPREAD, known[len(known) // 4])
    # The best match by words scores 1 even if it has one word by chance, so words count as far as they cover the query.
    covered = max((sum(term.mass for term in each.matched) for each in candidates), default=0)
    whole = sum(term.mass for term in query.every if term.frequency or term.is_keyword)
    trust = min(1, covered / (_COVERED_ENOUGH * whole or 1))
    scores = {}
    for each in candidates:
        own = words.get(each.row.seq, 0)
        near = own if each.similarity is None else max(0, each.similarity - floor) / (known[-1] - floor)
        exact_bonus = _EXACT_WEIGHT * (1 + own) if each.has_identifier else 0
        scores[each.row.seq] = (1 - meaning) * trust * own + meaning * near + exact_bonus
    return scores


def ranked(
    query: Query, candidates: Collection[Candidate], relevance: dict[int, float], links: Iterable[tuple[int, int]] = ()
) -> list[Candidate]:
    """Set each candidate's `score` from its relevance, adjacent turns, session, kind and age; return them best first.

    `links` are (turn, next turn) row numbers. Neighbours count since a reply often repeats none of a question's words.
    """
    context = dict.fromkeys((each.row.seq for each in candidates), 0.0)
    for earlier, later in links:
        context[later] += _PREVIOUS_WEIGHT * relevance.get(earlier, 0)
        context[earlier] += _NEXT_WEIGHT * relevance.get(later, 0)
    best_in: dict[str, float] = {}
    for each in candidates:
        if each.row.kind == layout.TURN:
            best_in[each.row.session] = max(best_in.get(each.row.session, 0), relevance.get(each.row.seq, 0))
    for each in candidates:
        own = relevance.get(each.row.seq, 0)
        # Only turns draw on their session: it harms tool output, most of which says nothing of its neighbours.
        session = best_in[each.row.session] if each.row.kind == layout.TURN else own
        each.score = (own + context[each.row.seq] + _SESSION_WEIGHT * session) * _prior(each.row, query)
    return sorted(candidates, key=lambda each: (each.score, each.row.order), reverse=True)


def _prior(row: Row, query: Query) -> float:
    """Return a score multiplier for a memory, based on its kind and age.

    It is lower for an unanswered or superseded memory, and higher for one from the period that the query names.
    """
    weight = _KIND_WEIGHTS.get(row.kind, 1.0)
    if row.kind == layout.TURN and row.reply_at is None:
        weight *= _UNANSWERED_WEIGHT
    if row.superseded_by:
        weight *= _SUPERSEDED_WEIGHT
    if query.period and query.period.start <= row.created_at < query.period.end:
        weight *= _IN_PERIOD_WEIGHT
    return float(weight * (1 + _RECENCY_WEIGHT * 0.5 ** (max(0, query.now - row.created_at) / _HALF_LIFE_MILLISECONDS)))
