"""Reading what the score has to know of one store's best candidates."""

from __future__ import annotations

import math

from membrick.pipeline.index import analysis
from membrick.pipeline.recall.rank import sessions
from membrick.pipeline.recall.rank.windows import rank_by_windows
from membrick.pipeline.recall.select import score
from membrick.pipeline.recall.select.score import Judged
from membrick.pipeline.store import sides
from membrick.pipeline.store.reader import Where
from membrick.stages import layout

TYPE_CHECKING = False
if TYPE_CHECKING:
    from membrick.pipeline.recall.asker import Asker
    from membrick.pipeline.recall.query.parse import Query
    from membrick.pipeline.recall.rank.candidate import Candidate
    from membrick.pipeline.recall.rank.sessions import SessionMatch
    from membrick.pipeline.recall.select.conversation import Conversation
    from membrick.pipeline.store.reader import StoreReader

_PASSAGES_FOR_A_QUESTION = 10
_MOST_SESSIONS = 24
_BEST_FOR_A_TASK = 4  # by each of the two rankings
_OPENING_BYTES = 300
_STEERING_WORDS = 8
_UNRELATED_MEANING = 0.1  # stands in for the other memories where there are none
_ALIKE_ENOUGH = 0.15  # with less likeness, the branch counts for less: people also start other work on it
_TRUNKS = ("", "main", "master")


def judge(
    query: Query, ranked: list[Candidate], store: StoreReader, asker: Asker, conversation: Conversation
) -> tuple[list[Judged], list[SessionMatch]]:
    """Score a store's best candidates for a prompt. Return them in order of rank, and the sessions compared."""
    usable = [each for each in ranked if _is_usable(query, each, ranked)]
    if not usable:
        return [], []
    chosen = usable[: _PASSAGES_FOR_A_QUESTION if query.is_question else _BEST_FOR_A_TASK]
    most_sessions = min(max(len(query.keywords), len(chosen)), _MOST_SESSIONS)  # few words cannot tell many apart
    others = [] if query.is_question else [each for each in usable[len(chosen) :] if _is_quick_to_compare(each)]
    task, whole = conversation.vectors(query)
    matches = sessions.ranked(query, task, chosen + others, store, most_sessions)
    match_of = {each: match for match in matches for each in match.turns}
    chosen += [match.turns[0] for match in matches[:_BEST_FOR_A_TASK] if match.turns[0] not in chosen]
    known = conversation.known_words(query)
    of_prompt = score.of_prompt(query, known)
    cited = _cited_sessions(store, asker) if any(each.row.session for each in chosen) else set()
    cosines = sorted([_UNRELATED_MEANING, *(each.similarity for each in ranked if each.similarity is not None)])
    usual_meaning = cosines[(len(cosines) - 1) // 2]
    judged = []
    for each in rank_by_windows(query, store, chosen):
        if not (each.matched or each.similarity) or _only_steers_alike(query, each, store):
            continue
        match = match_of[each]
        opening = _opening_stems(store, each, match)
        inputs = of_prompt | score.of_memory(query, each, match, opening, known, usual_meaning)
        inputs[score.LIKENESS] = math.sqrt(match.cosine * whole.cosine(match.vector))
        is_on_this_branch = asker.branch not in _TRUNKS and each.row.provenance.branch == asker.branch
        inputs["same branch"] = is_on_this_branch * min(1, inputs[score.LIKENESS] / _ALIKE_ENOUGH)
        inputs["session cited already"] = each.row.session in cited
        judged.append(Judged(query, each, inputs))
    return judged, matches


def _cited_sessions(store: StoreReader, asker: Asker) -> set[str]:
    """Return the ids of the sessions from which the asking agent has already been shown a memory."""
    return {row.session for row in store.with_ids(asker.given, Where())} - {""}


def _opening_stems(store: StoreReader, each: Candidate, match: SessionMatch) -> set[str]:
    """Return the word stems at the start of a memory's prompt. For a short note, reuse those of `match.vector`."""
    if each.row.kind == layout.NOTE and each.row.size <= _OPENING_BYTES:
        terms = match.vector.strengths
    else:
        request = sides.prompt_or_input(store, each.row, _OPENING_BYTES)
        terms = analysis.term_counts(request.decode(errors="ignore").encode())
    return {term for term in terms if not term.startswith("=")}


def _is_quick_to_compare(each: Candidate) -> bool:
    """Return True if the candidate is a turn or a note, whose TF-IDF vector is cheap to get for comparison.

    A turn uses its session's stored vector, and a note's is quickly computed. Any other takes as long as a search.
    """
    return each.row.kind in (layout.TURN, layout.NOTE)


def _is_usable(query: Query, each: Candidate, ranked: list[Candidate]) -> bool:
    """Return True if a candidate is eligible for this prompt, whatever its score.

    An unanswered turn holds no work, so it is eligible only for a search of bare keywords. Tool output needs a rare
    identifier or all the keywords, and no conversation in `ranked` may match the same keywords.
    """
    row = each.row
    if row.kind not in layout.TOOL_KINDS:
        is_unanswered = row.kind == layout.TURN and row.reply_at is None and bool(row.session)
        return not is_unanswered or (query.is_search and len(query.keywords) == len(query.said))
    if not (each.has_identifier or len(each.keywords) == len(query.keywords)):
        return False
    has = {term for term in each.matched if term.is_keyword}
    is_told = any(other.row.kind in layout.CONVERSATION_KINDS and has.issubset(other.matched) for other in ranked)
    return not (is_told or row.provenance.changed or layout.is_to_do(row.tool))


def _only_steers_alike(query: Query, each: Candidate, store: StoreReader) -> bool:
    """Return True if a short prompt matches a turn only by filler such as "carry on", in any language.

    Filler is recognized by position: the turn has a short prompt, is mid-session, and its answer lacks those words.
    """
    row = each.row
    if query.is_question or len(query.said) > _STEERING_WORDS or each.has_identifier:
        return False
    if row.kind != layout.TURN or len(sides.prompt_or_input(store, row, _OPENING_BYTES)) > 2 * len(query.text):
        return False
    in_answer = analysis.term_counts(sides.answer_or_output(store, row))
    if any(term.text in in_answer for term in each.keywords):
        return False
    return bool(row.session and store.beside(row, Where(session=row.session, kind=layout.TURN), later=False, limit=1))
