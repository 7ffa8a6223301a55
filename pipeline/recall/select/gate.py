"""Whether a memory is worth the agent's attention, as a function of plain records.

The best of a bad lot still has the best score, so the gate looks at the evidence: how much of the prompt a memory
accounts for, and how rare the words are that it shares.
"""

from __future__ import annotations

from membrick.pipeline.index.reader import WORDS
from membrick.pipeline.index.words import SMALL
from membrick.stages import layout

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable

    from membrick.pipeline.recall.query.parse import Query, Term
    from membrick.pipeline.recall.rank.candidate import Candidate
    from membrick.pipeline.recall.rank.sessions import SessionMatch

LONG_TURN = 900  # bytes
_QUESTION_SHARE = 0.2
_LONG_TURN_SHARE = 0.55
_FULL_ANSWER = 0.8
_BESIDE_A_FULL_ANSWER = 0.5
_ORDER_SHARE = 0.7
_NOTE_SHARE = 0.4
_OUTPUT_SHARE = 0.6
_LONGEST_ORDER = 14  # telling words; in a longer task, one passage cannot be expected to have most of them
_UNRELATED = 0.3
_ANSWER_SIMILARITY = 0.365
_SURE_SIMILARITY = 0.5
_ORDER_SIMILARITY = 0.75
_LEAST_COSINE = 0.095
_CHANCE = 0.36  # a task of n terms reaches a cosine of about this over √n with work that merely sounds alike
_NEAR_THE_BEST = 0.8
_SHORT_ORDER = 6
_LEAST_WORDS_IN_COMMON = 3
_MOST_SESSIONS = 3
_UNKNOWN_PAIR = 0.3  # half of the character pairs in Chinese or Thai straddle two words, so unknown ones say little


def share(query: Query, candidate: Candidate) -> float:
    """How much of the weight of the prompt's telling words the candidate has."""
    return _mass(_telling(candidate)) / (_mass(query.keywords) or 1)


def answers(query: Query, candidate: Candidate) -> str | None:
    """Why this passage answers a question, if it does."""
    telling = _telling(candidate)
    asked = query.keywords
    if _has_rare_identifier(candidate):
        return "a rare identifier matches"
    if (candidate.similarity or 0) >= _ANSWER_SIMILARITY and candidate.row.kind in layout.CONVERSATION_KINDS:
        return _in_meaning(candidate)
    if (
        candidate.similarity is not None
        and candidate.similarity < _UNRELATED
        and share(query, candidate) < _ORDER_SHARE
    ):
        return None  # some of the words, in another sense
    if len(telling) >= 2 and share(query, candidate) >= _QUESTION_SHARE:
        return _in_figures(query, candidate)
    if len(telling) != 1 or candidate.row.kind not in layout.CONVERSATION_KINDS:
        return None
    if query.period and query.period.start <= candidate.row.created_at < query.period.end:
        return "a telling term matches in the period asked about"
    with_other_words = sum(term.field == WORDS and term.word not in SMALL for term in candidate.matched) > 1
    if len(asked) == 1 and (telling[0].rare or with_other_words):
        return "the question's one telling term matches"
    if telling[0].rare and len(asked) <= 3 and query.about_us:
        return "a rare term matches a question about earlier work"
    return None


def is_long(candidate: Candidate) -> bool:
    """Whether it is a stretch of work that touches on many things, and not a single statement."""
    return candidate.row.size > LONG_TURN and candidate.row.kind != layout.NOTE


def is_coincidence(query: Query, candidate: Candidate) -> bool:
    """Whether a long turn has too little of a question to be about it."""
    if not is_long(candidate) or _has_rare_identifier(candidate):
        return False
    is_near = (candidate.similarity or 0) >= _SURE_SIMILARITY
    return not is_near and share(query, candidate) < _LONG_TURN_SHARE


def is_padding(query: Query, candidate: Candidate, best: Candidate) -> bool:
    """Whether it adds nothing to `best`: a long turn that is weaker, or one mere word beside a full answer."""
    if is_long(candidate) and candidate.score < _NEAR_THE_BEST * best.score:
        return True
    if candidate.similarity is not None and best.similarity is not None and len(_telling(candidate)) < 2:
        return (
            candidate.similarity < _NEAR_THE_BEST * best.similarity and share(query, candidate) < _BESIDE_A_FULL_ANSWER
        )
    is_weak = len(_telling(candidate)) < 2 and share(query, candidate) < _BESIDE_A_FULL_ANSWER
    return is_weak and share(query, best) >= _FULL_ANSWER


def bears_on(query: Query, candidate: Candidate) -> str | None:
    """Why this passage bears on a task, if it does. An order asks for no memory, so it takes more than a question."""
    telling = _telling(candidate)
    asked = query.keywords
    if len(asked) > _LONGEST_ORDER:
        return None
    if (
        _has_rare_identifier(candidate)
        and candidate.row.kind in layout.CONVERSATION_KINDS
        and len(asked) <= _SHORT_ORDER
    ):
        return "a rare identifier matches"
    if (
        (candidate.similarity or 0) >= _ORDER_SIMILARITY
        and len(asked) >= 2
        and candidate.row.kind in layout.CONVERSATION_KINDS
    ):
        return _in_meaning(candidate)
    words = [term for term in query.every if term.field == WORDS]
    if (
        len(words) <= 2
        and set(words) <= set(candidate.matched)
        and any(term.is_keyword and term.rare for term in candidate.matched)
    ):
        return "the prompt is a rare term"
    enough = _NOTE_SHARE if candidate.row.kind == layout.NOTE else _ORDER_SHARE
    return _in_figures(query, candidate) if len(telling) >= 2 and share(query, candidate) >= enough else None


def is_quoted(query: Query, candidate: Candidate, its_terms: set[str]) -> bool:
    """Whether a long prompt holds most of a short memory, as a pasted log holds the error that a note explains."""
    shared = its_terms & {term.text for term in query.every}
    return len(shared) >= max(_LEAST_WORDS_IN_COMMON, len(its_terms) / 2) and any(
        term.rare for term in candidate.matched
    )


def only_output_holds(query: Query, output: Candidate, talk: Iterable[Candidate]) -> bool:
    """Whether the prompt asks for something that this tool output has, and that no conversation about it has."""
    if share(query, output) < _OUTPUT_SHARE and not _has_rare_identifier(output):
        return False
    has = {term for term in output.matched if term.is_keyword}
    return not any(has <= set(each.matched) or share(query, each) > share(query, output) for each in talk)


def related(query: Query, matches: list[SessionMatch]) -> list[SessionMatch]:
    """The sessions that are about the same work as a task. `matches` come best first."""
    least = max(_LEAST_COSINE, _CHANCE / max(len(query.keywords), 1) ** 0.5)
    passing = [match for match in matches if match.score >= least and match.shared >= _LEAST_WORDS_IN_COMMON]
    return [match for match in passing[:_MOST_SESSIONS] if match.score >= _NEAR_THE_BEST * passing[0].score]


def _telling(candidate: Candidate) -> list[Term]:
    return [term for term in candidate.matched if term.is_keyword and term.field == WORDS]


def _has_rare_identifier(candidate: Candidate) -> bool:
    return any(term.identifier and term.rare for term in candidate.matched)


def _in_meaning(candidate: Candidate) -> str:
    return f"the meaning is near, with a cosine of {candidate.similarity:.2f}"


def _in_figures(query: Query, candidate: Candidate) -> str:
    return f"{len(_telling(candidate))} telling terms match, {share(query, candidate):.0%} of the prompt's weight"


def _mass(terms: Iterable[Term]) -> float:
    return sum(term.idf * (_UNKNOWN_PAIR if not term.frequency and term.text >= "\u0e00" else 1) for term in terms)
