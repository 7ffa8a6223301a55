"""Which of the scored candidates are shown, as a function of plain records."""

from __future__ import annotations

from membrick.pipeline.recall.select.score import LIKENESS, QUESTION, TASK, WITH_MODEL
from membrick.stages import layout

TYPE_CHECKING = False
if TYPE_CHECKING:
    from membrick.pipeline.recall.rank.candidate import Candidate
    from membrick.pipeline.recall.select.outcome import Outcome
    from membrick.pipeline.recall.select.score import Judged
    from membrick.pipeline.store.reader import Row

_MOST_FOR_A_TASK = 3
# How far below the best score a passage may be. The model also scores memories that have none of the words.
_BESIDE_AN_ANSWER = {QUESTION: 6.0, WITH_MODEL: 5.0}


def chosen(judged: list[Judged]) -> list[Candidate]:
    """Return the scored candidates to show, with at most one tool output; [] if none scores above 0.

    A question gets the candidates that score close to the best. A task gets notes and the most similar sessions.
    """
    best = max((each.score for each in judged), default=0)
    if best <= 0:
        return []
    if judged[0].read_as == TASK:
        shown = _for_a_task([each for each in judged if each.score > 0])
    else:
        shown = [each.candidate for each in judged if each.score >= best - _BESIDE_AN_ANSWER[each.read_as]]
    surplus = [each for each in shown if each.row.kind in layout.TOOL_KINDS][1:]
    return [each for each in shown if each not in surplus]


def _for_a_task(worthy: list[Judged]) -> list[Candidate]:
    """Return the few candidates to show for a task: notes, then the best turn of each of the most similar sessions."""
    worthy = sorted(worthy, key=lambda each: -each.score)
    notes = [each.candidate for each in worthy if each.candidate.row.kind == layout.NOTE]
    by_session: dict[str, Judged] = {}
    for each in worthy:
        if each.candidate not in notes:
            by_session.setdefault(each.candidate.row.session or each.candidate.row.id, each)
    alike = sorted(by_session.values(), key=lambda each: -each.inputs[LIKENESS])
    return [*notes, *(each.candidate for each in alike)][:_MOST_FOR_A_TASK]


def note_on(outcome: Outcome, found: Candidate, ranked: list[Candidate]) -> Row | None:
    """Return a note from the hits `ranked` that cites a turn of `outcome` as evidence, to show instead; else None.

    If the original hit `found` matches two or more keywords, the note must match two: a turn may hold more than its
    note. Pinned rules are skipped, since they only quote their turn.
    """
    told = {row.id for row in (outcome.row, *outcome.later, *outcome.replies)}
    enough = 2 if len(found.keywords) > 1 else 1
    notes = (each.row for each in ranked if each.row.kind == layout.NOTE and len(each.keywords) >= enough)
    decisions = (note for note in notes if note.in_force and not note.pinned)
    return next((note for note in decisions if not told.isdisjoint(note.details.get("evidence", ()))), None)


def reason(judged: list[Judged]) -> str:
    """Return a short explanation of why memories are or are not recalled for a prompt, including the best score.

    `recall --explain` shows how that score was computed.
    """
    best = max((each.score for each in judged), default=None)
    if best is None:
        return "no memory has the prompt's words"
    if best > 0:
        return f"a memory matches the prompt; the best scores {best:+.1f}"
    return f"no memory covers enough of the prompt that is new; the best scores {best:+.1f}"
