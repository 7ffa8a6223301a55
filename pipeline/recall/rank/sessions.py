"""Comparing whole sessions with a prompt: the cosine between all of its words and all that was said in each."""

from __future__ import annotations

import math

from membrick.pipeline.derived import session_terms
from membrick.pipeline.derived.session_terms import Vector, frequency_weight, inverse_document_frequency
from membrick.pipeline.index import analysis
from membrick.stages import layout

TYPE_CHECKING = False
if TYPE_CHECKING:
    from membrick.pipeline.recall.query.parse import Query
    from membrick.pipeline.recall.rank.candidate import Candidate
    from membrick.pipeline.store.reader import StoreReader

_ALONE_BYTES = 2000


class SessionMatch:
    """A session, or a memory that stands alone. `turns` are its candidates, best first.

    `shared` counts the prompt's keywords that it has. `cosine` compares it with the prompt.
    """

    def __init__(self, turns: list[Candidate], vector: Vector, cosine: float, shared: int) -> None:
        self.turns = turns
        self.vector = vector
        self.cosine = cosine
        self.shared = shared
        self.session = turns[0].row.session


class Task:
    """A text as a TF-IDF vector, whose terms count by how rare they are among the sessions in `store`."""

    def __init__(self, store: StoreReader, counts: dict[str, int]) -> None:
        self.store = store
        is_ready = session_terms.TABLE.is_ready(store)
        having = session_terms.frequencies(store, counts) if is_ready else {session_terms.ALL: 0}
        self.sessions = having[session_terms.ALL]
        by_count = {count: inverse_document_frequency(count, self.sessions) for count in {0, *having.values()}}
        rarities = {term: by_count[having.get(term, 0)] for term in counts}
        weights = {term: frequency_weight(count) * rarities[term] for term, count in counts.items()}
        self.length = math.hypot(*weights.values())
        self._factors = {term: weight * rarities[term] / self.length for term, weight in weights.items()}

    def cosine(self, vector: Vector) -> float:
        """Return the cosine similarity between this text and a session's term vector."""
        factors = self._factors
        strengths = vector.strengths
        product = sum([factors[term] * strengths[term] for term in factors.keys() & strengths.keys()])
        return product and product / vector.length


def ranked(query: Query, task: Task, passages: list[Candidate], store: StoreReader, most: int) -> list[SessionMatch]:
    """Group candidates by session, and return the first `most` groups sorted by similarity to the prompt.

    `task` is the prompt's TF-IDF vector. A memory that is not a turn forms a group of its own.
    """
    together: dict[str, list[Candidate]] = {}
    for each in passages:
        together.setdefault((each.row.kind == layout.TURN and each.row.session) or each.row.id, []).append(each)
    keywords = {term.text for term in query.keywords}
    matches = []
    for key, turns in list(together.items())[:most]:
        may_be_stored = task.sessions and key == turns[0].row.session
        vector = (may_be_stored and session_terms.vector(store, key)) or _vector_alone(store, turns[0], task)
        matches.append(SessionMatch(turns, vector, task.cosine(vector), len(keywords & vector.strengths.keys())))
    return sorted(matches, key=lambda match: -match.cosine)


def _vector_alone(store: StoreReader, each: Candidate, task: Task) -> Vector:
    """Return a TF-IDF term vector for one memory's own text, for use where no session's vector applies.

    Term rarity comes from the same store as for `task`, the prompt's vector, so the two can be compared.
    """
    text = store.chunk_at(each.row, each.offset)[1][:_ALONE_BYTES].decode(errors="ignore")
    counts = analysis.term_counts(text.encode())
    strengths = {term: frequency_weight(count) for term, count in counts.items()}
    return Vector(strengths, Task(task.store, counts).length)
