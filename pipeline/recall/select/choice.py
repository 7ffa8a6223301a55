"""Which of the scored candidates are shown, as a function of plain records."""

from __future__ import annotations

from membrick.stages import layout

TYPE_CHECKING = False
if TYPE_CHECKING:
    from membrick.pipeline.recall.query.parse import Query
    from membrick.pipeline.recall.rank.candidate import Candidate
    from membrick.pipeline.recall.select.outcome import Outcome
    from membrick.pipeline.recall.select.score import Judged
    from membrick.pipeline.store.reader import Row

_MOST_PASSAGES = 14
_MOST_FOR_A_TASK = 3
_BESIDE_AN_ANSWER = 5.0  # how far below the best score a passage may be
_STANDS_ALONE = 0.3  # with more of its weight in the conversation, a question is about the work at hand


def wants_passages(query: Query, judged: list[Judged]) -> bool:
    """Whether a prompt is a question that stands alone. Any other is about work, and wants sessions."""
    return query.is_question and judged[0].inputs["in the conversation already"] < _STANDS_ALONE


def chosen(query: Query, judged: list[Judged]) -> list[Candidate]:
    """Nothing unless one scores above 0. Then a question gets the passages near it, and a task the best sessions."""
    best = max((each.score for each in judged), default=0)
    if best <= 0:
        return []
    if wants_passages(query, judged):
        near = [each.candidate for each in judged if each.score >= best - _BESIDE_AN_ANSWER]
        shown = near[:_MOST_PASSAGES]
    else:
        by_session: dict[str, Candidate] = {}
        for each in sorted(judged, key=lambda each: -each.score):
            row = each.candidate.row
            if each.score > 0:
                by_session.setdefault(row.id if row.kind == layout.NOTE else row.session or row.id, each.candidate)
        shown = list(by_session.values())[:_MOST_FOR_A_TASK]
    surplus = [each for each in shown if each.row.kind in layout.TOOL_KINDS][1:]
    return [each for each in shown if each not in surplus]


def note_on(outcome: Outcome, ranked: list[Candidate]) -> Row | None:
    """The note that was written from one of these turns, if the prompt finds it too. It is given in their place."""
    told = {row.id for row in (outcome.row, *outcome.later, *outcome.replies)}
    notes = (each.row for each in ranked if each.row.kind == layout.NOTE and each.row.in_force and each.keywords)
    return next((note for note in notes if not told.isdisjoint(note.details.get("evidence", ()))), None)


def reason(judged: list[Judged]) -> str:
    """The best score, with the input that did most to put it on that side of 0."""
    best = max(judged, key=lambda each: each.score, default=None)
    if best is None:
        return "no memory has the prompt's words"
    shares = {name: share for name, share in best.shares.items() if name != "base"}
    if best.score > 0:
        return f"a memory scores {best.score:+.1f}, most of all for: {max(shares, key=shares.__getitem__, default='')}"
    return f"no memory covers enough of the prompt that is new; the best scores {best.score:+.1f}"
