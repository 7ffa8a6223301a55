"""Where a prompt's words stand together in a memory. A long text has a few of them somewhere by chance."""

from __future__ import annotations

from membrick.pipeline.index import analysis
from membrick.stages.printable import fold

TYPE_CHECKING = False
if TYPE_CHECKING:
    from membrick.pipeline.recall.query.parse import Query, Term
    from membrick.pipeline.recall.rank.candidate import Candidate
    from membrick.pipeline.store.reader import StoreReader

_WINDOW_CHARACTERS = 380
_STEP_CHARACTERS = 95
_TOGETHER = 2.0  # what a window with every keyword adds to a score, of which the best is about 1.5


def rank_by_windows(query: Query, store: StoreReader, candidates: list[Candidate]) -> list[Candidate]:
    """Boost candidates in which the query's keywords occur close together, and return them best first.

    If the prompt quotes phrases, drop each long memory from a session that contains none of them.
    """
    kept = []
    for each in candidates:
        text = analysis.readable(store.chunk_at(each.row, each.offset)[1]).decode(errors="ignore")
        each.together = standing_together(each.keywords, fold(text))
        each.score += _TOGETHER * len(each.together) / (len(query.keywords) or 1)
        if len(text) <= _WINDOW_CHARACTERS or not each.row.session or _has_a_phrase(query, text):
            kept.append(each)
    return sorted(kept, key=lambda each: -each.score)


def standing_together(terms: list[Term], text: str) -> list[Term]:
    """Slide a fixed-size window over lower-case `text`, and return the terms in the window that matches best.

    If the text fits in one window, return all the terms.
    """
    if len(text) <= _WINDOW_CHARACTERS:
        return terms
    starts = range(0, len(text) - _WINDOW_CHARACTERS + _STEP_CHARACTERS, _STEP_CHARACTERS)
    needles = [(term, next((form for form in term.forms if form in text), term.needle)) for term in terms]
    windows = (text[start : start + _WINDOW_CHARACTERS] for start in starts)
    found = ([term for term, needle in needles if needle in window] for window in windows)
    return max(found, key=lambda some: sum([term.idf for term in some]))


def _has_a_phrase(query: Query, text: str) -> bool:
    """Return whether a text has one of the phrases that the prompt quotes; true if it quotes none.

    A prompt that quotes a phrase is about that phrase, and not about its words.
    """
    plain = " ".join(analysis.words_in(text)) if query.phrases else ""
    return not query.phrases or any(phrase in plain for phrase in query.phrases)
