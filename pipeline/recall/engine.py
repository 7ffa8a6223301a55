"""Recall and search, from prompt to result."""

from __future__ import annotations

import time

from membrick.config import limits
from membrick.pipeline.recall.query.parse import Query
from membrick.pipeline.recall.rank import Candidate, rank
from membrick.pipeline.recall.render.block import recall_block
from membrick.pipeline.recall.render.excerpt import excerpt
from membrick.pipeline.recall.select import follow_ups, gate
from membrick.pipeline.recall.select.slots import results_for_calls, select
from membrick.pipeline.store.reader import Where
from membrick.stages import layout
from membrick.stages.printable import printable

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Collection

    from membrick.pipeline.index.reader import IndexReader
    from membrick.pipeline.store.reader import Row, StoreReader

_FLOOR = 0.3  # of the best score: below it a memory only shares a word with the prompt
_GATED = 10
_ENTRY_BYTES = 1000


class InContext:
    """What a host that keeps its context already has: memories given earlier, and this session since compaction."""

    def __init__(self, given: Collection[str] = (), session: str | None = None, since: int = 0) -> None:
        self.given, self.session, self.since = given, session, since

    def has_seen_live(self, row: Row) -> bool:
        return row.session == self.session and row.received >= self.since and row.kind != layout.NOTE


class Recall:
    """The block to inject, which may be empty, and how it came about."""

    def __init__(self, query: Query, reason: str, ranked: list[Candidate], shown: list[Candidate]) -> None:
        self.query, self.reason, self.ranked, self.shown = query, reason, ranked, shown
        entries = [(heading(candidate.row), candidate.excerpt) for candidate in shown]
        self.context = recall_block(entries, limits.CONTEXT_BYTES - 200) if shown else ""  # room for a notice


def recall(prompt: str, reader: IndexReader, store: StoreReader, *, limit: int, now: int, known: InContext) -> Recall:
    query = Query(prompt, reader, now)
    chatter = gate.is_chatter(query)
    found = [] if chatter else rank(query, reader, store, Where(), limit)
    ranked = [candidate for candidate in found if _may_recall(candidate.row, known)]
    reason = next(filter(None, (gate.opens(query, candidate) for candidate in ranked[:_GATED])), None)
    if reason is None and query.period and gate.asks_for_period(query):
        then = Where(kind=layout.TURN, since=query.period.start, before=query.period.end)
        ranked = [Candidate(row) for row in store.select(then, newest_first=True, limit=20) if _may_recall(row, known)]
        reason = "the prompt asks about a period" if ranked else None
    if reason is None:
        why = "the prompt has no telling term" if chatter else "no memory covers enough of the prompt"
        return Recall(query, f"silent: {why}", ranked, [])
    floor = _FLOOR * ranked[0].score

    def is_strong(each: Candidate) -> bool:
        return not floor or (each.score >= floor and (bool(each.matched) or follow_ups.carries_on(each, store)))

    budget = min(_ENTRY_BYTES, (limits.CONTEXT_BYTES - 500) // max(limit, 1) - 100)
    hits = results_for_calls(ranked, store)
    chosen = select(hits, query, store, limit=limit, budget=budget, merge_reruns=True, is_strong=is_strong)
    if len(chosen) <= 2:  # the empty slots' room goes to these
        budget = 2 * _ENTRY_BYTES
        for each in chosen:
            each.excerpt = excerpt(store, each.row, each.offset, query.terms, budget)
    follow_ups.add_replies(chosen, query, store, budget)
    # Filtered last: asking again must not dig up ever weaker memories.
    echo = f"{layout.LABELS['prompt'].decode()}{prompt.strip()}" if known.session else None
    return Recall(
        query, reason, ranked, [each for each in chosen if each.row.id not in known.given and each.excerpt != echo]
    )


def search(
    text: str, reader: IndexReader, store: StoreReader, where: Where, *, limit: int, now: int
) -> list[Candidate]:
    query = Query(text, reader, now)
    ranked = [candidate for candidate in rank(query, reader, store, where, limit) if candidate.matched]
    hits = ranked if where.kind == layout.TOOL_CALL else results_for_calls(ranked, store)
    return select(hits, query, store, limit=limit, budget=limits.SEARCH_EXCERPT_BYTES, merge_reruns=False)


def heading(row: Row) -> str:
    what = f"{row.kind} of {row.tool[:40]}" if row.tool else row.kind
    when = time.strftime("%Y-%m-%d %H:%M", time.gmtime(row.created_at // 1000))
    return " ".join(printable(f"{when} UTC, {what}, from {row.provider[:30]}, id {row.id}").split())


def _may_recall(row: Row, known: InContext) -> bool:
    return not row.superseded_by and row.kind != layout.RUN and not known.has_seen_live(row)
