"""From ranked candidates to the few that are shown."""

from __future__ import annotations

from membrick.pipeline.recall.render.excerpt import excerpt
from membrick.pipeline.recall.select.freshness import ParsedExcerpt, is_repeat, newer_first
from membrick.stages import layout

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable, Iterator

    from membrick.pipeline.recall.query.parse import Query
    from membrick.pipeline.recall.rank import Candidate
    from membrick.pipeline.store.reader import StoreReader

_LOOK_FURTHER = 3  # below the last slot, for a correction that ranks lower than what it corrects
_MOST_REPEATS = 15


def select(
    ranked: Iterable[Candidate],
    query: Query,
    store: StoreReader,
    *,
    limit: int,
    budget: int,
    merge_reruns: bool,
    is_strong: Callable[[Candidate], bool] = lambda _: True,
) -> list[Candidate]:
    """The best strong candidates fill the slots. Any other is shown only as the correction of one of those."""
    slots: list[ParsedExcerpt] = []
    others: list[ParsedExcerpt] = []
    repeats = 0
    for candidate in ranked:
        if len(slots) + len(others) >= limit + _LOOK_FURTHER:
            break
        # Reading costs time, so once the slots are full, or reruns keep coming, only conversation is still read.
        fits = len(slots) < limit and (repeats <= _MOST_REPEATS or _is_talk(candidate)) and is_strong(candidate)
        if not fits and not (
            _is_talk(candidate) and any(each.candidate.row.order < candidate.row.order for each in slots)
        ):
            continue
        candidate.excerpt = excerpt(store, candidate.row, candidate.offset, query.terms, budget)
        reading = ParsedExcerpt(candidate)
        same = next((at for at, other in enumerate(slots) if merge_reruns and is_repeat(reading, other)), None)
        if same is None:
            (slots if fits else others).append(reading)
            continue
        repeats += 1
        if _is_better_copy(candidate, slots[same].candidate):
            slots[same] = reading
    return [reading.candidate for reading in newer_first(slots, others, query)[:limit]]


def results_for_calls(ranked: Iterable[Candidate], store: StoreReader) -> Iterator[Candidate]:
    """A call and its result take one slot, and the result fills it, since it holds the input too."""
    seen = set()
    for candidate in ranked:
        if candidate.row.kind == layout.TOOL_CALL and (result := store.twin(candidate.row)) and not result.hidden:
            candidate.row = result
        if candidate.row.seq not in seen:
            seen.add(candidate.row.seq)
            yield candidate


def _is_talk(candidate: Candidate) -> bool:
    return candidate.row.kind in layout.TALK_KINDS and bool(candidate.matched)


def _is_better_copy(candidate: Candidate, shown: Candidate) -> bool:
    """The latest run stands for its reruns, unless what was asked about is in an earlier one."""
    as_good = len(candidate.matched) >= len(shown.matched) and candidate.row.kind == shown.row.kind
    return as_good and candidate.row.order > shown.row.order
