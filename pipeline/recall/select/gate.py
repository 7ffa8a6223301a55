"""Whether a memory is worth the agent's attention. A score cannot say that, so the gate looks at what matched."""

from __future__ import annotations

from membrick.pipeline.index.reader import WORDS
from membrick.pipeline.recall.query.words import SMALL
from membrick.stages import layout

TYPE_CHECKING = False
if TYPE_CHECKING:
    from membrick.pipeline.recall.query.parse import Query, Term
    from membrick.pipeline.recall.rank import Candidate

_SHARE = 0.2
_MANY = 5


def is_chatter(query: Query) -> bool:
    return not any(term.telling for term in (*query.terms, *query.unknown))


def asks_for_period(query: Query) -> bool:
    """As in "what did we do yesterday?", which has no word to search for."""
    return bool(query.period) and ((query.asks and query.about_us) or (query.looks_back and is_chatter(query)))


def opens(query: Query, candidate: Candidate) -> str | None:
    """Why this candidate deserves an answer, if it does."""
    words = [term for term in candidate.matched if term.field == WORDS and term.word not in SMALL]
    telling = [term for term in words if term.telling]
    asked = [term for term in (*query.terms, *query.unknown) if term.field == WORDS and term.telling]
    share = _mass(query, telling) / (_mass(query, asked) or 1)
    if any(term.identifier and _is_rare(query, term) for term in candidate.matched):
        return "a rare identifier matches"
    if len(telling) >= 2 and (share >= _SHARE or len(telling) >= _MANY):
        return f"{len(telling)} telling terms match, {share:.0%} of the prompt's weight"
    if telling and query.asks and query.period and query.period.start <= candidate.row.created_at < query.period.end:
        return "a telling term matches in the period asked about"
    if len(telling) != 1:
        return None
    talk, rare = candidate.row.kind in layout.TALK_KINDS, _is_rare(query, telling[0])
    if len(asked) == 1 and ((query.length <= 2 and rare) or (talk and query.asks and (rare or len(words) > 1))):
        return "the prompt's one telling term matches"
    if talk and rare and len(asked) <= 3 and query.asks and query.about_us:
        return "a rare term matches a question about earlier work"
    if talk and len(words) + rare >= 3 and len(asked) <= min(2, len(words) - 1):
        return "a telling term matches, with the words around it"
    return None


def _is_rare(query: Query, term: Term) -> bool:
    return term.frequency <= max(3, query.documents // 100)


def _mass(query: Query, terms: list[Term]) -> float:
    """In a store of a few memories every known word looks common, so none counts for less than a floor.

    Half of the character pairs in Chinese, Japanese or Korean straddle two words, so unknown ones say little.
    """
    floor = 2.0 if query.documents < 20 else 0.0
    return sum(max(term.idf, floor) * (0.3 if not term.frequency and term.text >= "\u3000" else 1) for term in terms)
