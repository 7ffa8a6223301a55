"""Scoring whole sessions against a task: the cosine between all of its words and all that was said in each."""

from __future__ import annotations

import math

from membrick.pipeline.derived import session_terms, work
from membrick.pipeline.index import analysis
from membrick.pipeline.store import sessions
from membrick.stages import layout

TYPE_CHECKING = False
if TYPE_CHECKING:
    from membrick.pipeline.recall.query.parse import Query
    from membrick.pipeline.recall.rank.candidate import Candidate
    from membrick.pipeline.store.reader import StoreReader

_MOST_SESSIONS = 24
_MOST_FILES = 20
_SAME_BRANCH = 1.3
_SAME_FILE = 1.2
_TRUNKS = ("", "main", "master")


class SessionMatch:
    """`turns` are its candidates, best first. `shared` counts the task's telling words that it has."""

    def __init__(self, turns: list[Candidate], cosine: float, shared: int) -> None:
        self.turns = turns
        self.cosine = cosine
        self.shared = shared
        self.session = turns[0].row.session
        self.score = cosine


class Task:
    """A prompt as a vector. `having` counts the sessions that have each term, and under `ALL` all of them."""

    def __init__(self, counts: dict[str, int], having: dict[str, int]) -> None:
        rarity = {term: session_terms.rarity(having.get(term, 0), having[session_terms.ALL]) for term in counts}
        weights = {term: session_terms.often(count) * rarity[term] for term, count in counts.items()}
        length = math.hypot(*weights.values())
        self._factors = {term: weight * rarity[term] / length for term, weight in weights.items()}

    def cosine(self, vector: session_terms.Vector) -> float:
        factors = self._factors
        strengths = vector.strengths
        product = sum([factors[term] * strengths[term] for term in factors.keys() & strengths.keys()])
        return product and product / vector.length


def ranked(
    query: Query, passages: list[Candidate], store: StoreReader, *, branch: str = "", current: str = ""
) -> list[SessionMatch]:
    """The sessions of the best passages, scored again. `current` is the session that asks."""
    turns: dict[str, list[Candidate]] = {}
    for each in passages:
        if each.row.kind == layout.TURN and each.row.session:
            turns.setdefault(each.row.session, []).append(each)
    if not turns or not session_terms.TABLE.is_ready(store):
        return []
    counts = analysis.term_counts(query.text)
    task = Task(counts, session_terms.frequencies(store, counts))
    keywords = {term.text for term in query.keywords}
    at_hand = set(sessions.touched_files(store, current, _MOST_FILES) if current else ())
    matches = []
    for session in list(turns)[:_MOST_SESSIONS]:
        if vector := session_terms.vector(store, session):
            match = SessionMatch(turns[session], task.cosine(vector), len(keywords & vector.strengths.keys()))
            if branch not in _TRUNKS and work.has_worked_on(store, session, branch):
                match.score *= _SAME_BRANCH
            if any(
                path in at_hand or _is_named(path, query)
                for path in sessions.changed_files(store, session, _MOST_FILES)
            ):
                match.score *= _SAME_FILE
            matches.append(match)
    return sorted(matches, key=lambda match: -match.score)


def _is_named(path: str, query: Query) -> bool:
    return "/".join(path.split("/")[-2:]) in query.prompt
