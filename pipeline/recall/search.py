"""Search: the ranking of recall, without its score."""

from __future__ import annotations

from membrick.config import limits
from membrick.pipeline.index import analysis
from membrick.pipeline.recall.query.parse import Query
from membrick.pipeline.recall.query.weigh import weigh
from membrick.pipeline.recall.rank import sessions
from membrick.pipeline.recall.rank.gather import gather
from membrick.pipeline.recall.render import wording
from membrick.pipeline.recall.render.excerpt import excerpt
from membrick.pipeline.recall.render.prose import opening
from membrick.pipeline.store.in_force import VISIBLE
from membrick.pipeline.store.reader import Where
from membrick.stages import layout

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from typing import Any, NotRequired, TypedDict

    from membrick.pipeline.recall.rank.candidate import Candidate
    from membrick.pipeline.recall.rank.gather import Source
    from membrick.pipeline.store.reader import StoreReader

    class SearchRequest(TypedDict):
        """A search as plain JSON. `filters` are the arguments of `Where`. A hit has `least_share` of the query."""

        root: str
        query: str
        filters: dict[str, Any]
        limit: int
        least_share: float
        now: int
        entry_bytes: NotRequired[int]  # asks for excerpts that are worded as in a block

    class Found(TypedDict):
        """One search hit as plain JSON. `offset` is the byte where it matches best; `matches` are the words to mark."""

        id: str
        offset: int
        excerpt: str
        score: float
        matches: list[str]


_MEANING_SHARE = 0.6
_LEAST_SIMILARITY = 0.2
_SHORTEST_TASK_KEYWORDS = 12
_CANDIDATES = 50
_SESSIONS = 24
_VERBATIM = 0.9  # a share that only the very text has, as when an error is pasted in to find where it came from


def search(request: SearchRequest, source: Source) -> list[Found]:
    """Return the best hits for a search request in one workspace, best first, each with an excerpt."""
    text = request["query"]
    limit = request["limit"]
    now = request["now"]
    least_share = request["least_share"]
    where = Where(**request["filters"], standing=VISIBLE)
    query = Query(text, now)
    weigh(query, source.index)
    pool = max(_CANDIDATES, 4 * limit)
    ranked = [each for each in gather(query, source, where, pool=pool, meaning=_MEANING_SHARE) if _is_hit(each)]
    if least_share and query.keywords:
        ranked = [each for each in ranked if max(query.share(each.keywords), each.similarity or 0) >= least_share]
    if len(query.keywords) >= _SHORTEST_TASK_KEYWORDS and not query.is_question and where.kind in (None, layout.TURN):
        ranked = _sessions_first(query, source, where, ranked)
    hits = iter(ranked) if where.kind == layout.TOOL_CALL else _results_for_calls(ranked, source.store)
    return [
        {
            "id": each.row.id,
            "offset": each.offset,
            "excerpt": _excerpt(source.store, each, query, request.get("entry_bytes")),
            "score": round(each.score, 4),
            "matches": [term.needle for term in each.matched],
        }
        for _, each in zip(range(limit), hits, strict=False)
    ]


def _excerpt(store: StoreReader, each: Candidate, query: Query, entry_bytes: int | None) -> str:
    """Return the part of a search hit that matches the query.

    With `entry_bytes`, format it as automatic recall would show it, in that many bytes.
    """
    if entry_bytes is None:
        return excerpt(store, each.row, each.offset, query.terms, limits.SEARCH_EXCERPT_BYTES)
    quoted = wording.of_memory(store, each.row, each.offset, query.terms, entry_bytes).quoted
    return opening("\n".join(line.removeprefix("> ") for line in quoted.splitlines()), entry_bytes)


def _is_hit(candidate: Candidate) -> bool:
    """Return whether a candidate has any of the query's terms, or is close enough to it in meaning."""
    return bool(candidate.matched) or (candidate.similarity or 0) >= _LEAST_SIMILARITY


def _sessions_first(query: Query, source: Source, where: Where, ranked: list[Candidate]) -> list[Candidate]:
    """Re-rank hits for a query that describes a task: the best turn of each similar session, then the other hits.

    The top hit stays first if it is a note, or has nearly all of the query's words.
    """
    talk = gather(query, source, where, pool=_CANDIDATES, for_task=True)
    turns = [each for each in talk if each.row.kind == layout.TURN]
    task = sessions.Task(source.store, analysis.term_counts(query.text))
    matches = sessions.ranked(query, task, turns, source.store, _SESSIONS)
    top = ranked[0].score if ranked else 1
    for match in matches:
        match.turns[0].score = top * (1 + match.cosine)
    first = [each for each in ranked[:1] if query.share(each.keywords) >= _VERBATIM or each.row.kind == layout.NOTE]
    for each in first:
        each.score = top * 3
    leading = {each.row.seq: each for each in (*(match.turns[0] for match in matches), *first)}
    rest = [each for each in ranked if each.row.seq not in leading]
    return sorted([*leading.values(), *rest], key=lambda each: -each.score)


def _results_for_calls(ranked: list[Candidate], store: StoreReader) -> Iterator[Candidate]:
    """Yield the candidates without repeats, each tool call replaced by its result, which holds the input too."""
    seen = set()
    for candidate in ranked:
        if (
            candidate.row.kind == layout.TOOL_CALL
            and (result := store.matching_call_or_result(candidate.row))
            and not result.hidden
        ):
            candidate.row = result
        if candidate.row.seq not in seen:
            seen.add(candidate.row.seq)
            yield candidate
