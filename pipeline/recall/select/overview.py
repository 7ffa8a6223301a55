"""A prompt that asks what was done on a day or a branch, and so has no word to search for."""

from __future__ import annotations

from membrick.pipeline.index import words
from membrick.pipeline.recall.query.parse import Query
from membrick.pipeline.store import session_list, sessions

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from membrick.pipeline.store.reader import Row, StoreReader

_LONGEST_WORDS = 30
_MOST_SESSIONS = 5
_MOST_TURNS = 1000


def sessions_asked_about(query: Query, store: StoreReader, may_recall: Callable[[Row], bool]) -> list[list[Row]] | None:
    """Answer a prompt like "what changed today?", which names only a period or a branch, with the matching sessions.

    Each is a list of its turns that pass the filter `may_recall`, latest first. Return None for any other prompt.
    """
    if len(query.said) > _LONGEST_WORDS or not (query.period or not words.LOOKING_BACK.isdisjoint(query.said)):
        return None
    clause = _first_clause(query.prompt)
    names = [word.strip("`'\"?.,!") for word in clause]
    branch = ""
    rest = Query(" ".join(clause), query.now)
    for name in names if store.is_migrated else ():
        if name and ("branch" in names or not name.isalpha()):
            without = Query(
                " ".join(word for word, other in zip(clause, names, strict=True) if other != name), query.now
            )
            if without.is_chatter and session_list.has_branch(store, name):  # in this order, as the second is slow
                branch = name
                rest = without
    if not (branch or rest.period) or not rest.is_chatter:
        return None
    start, end = (rest.period.start, rest.period.end) if rest.period else (0, 2**62)
    found = (
        [row for row in turns if may_recall(row) and not row.provenance.subagent]
        for turns in sessions.answered_turns(store, start, end, branch, _MOST_TURNS)
    )
    return [turns for turns in found if turns][:_MOST_SESSIONS]


def _first_clause(prompt: str) -> list[str]:
    """Return the words of a prompt's first clause: "what changed today? I forgot" gives the first three.

    This drops a trailing reason for asking. Punctuation after the first or second word does not end the clause.
    """
    said = prompt.split()
    ends = (at + 1 for at, word in enumerate(said) if at >= 2 and word.endswith(("?", ".", "!", ",", ";")))
    return said[: next(ends, None)]
