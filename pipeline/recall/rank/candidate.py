"""A capture that may be shown."""

from __future__ import annotations

from membrick.pipeline.index.reader import WORDS

TYPE_CHECKING = False
if TYPE_CHECKING:
    from membrick.pipeline.recall.query.parse import Term
    from membrick.pipeline.store.reader import Row


class Candidate:
    """A capture that a query found. `offset` and `chunk` say where it matches best, and `score` gives its rank."""

    def __init__(self, row: Row, offset: int = 0, text_score: float = 0.0, chunk: int = 0) -> None:
        self.row = row
        self.offset = offset
        self.chunk = chunk
        self.text_score = text_score  # BM25
        self.matched: list[Term] = []
        self.together: list[Term] = []  # the keywords of its best window
        self.similarity: float | None = None  # of meaning, where a model is in use and has got to this capture
        self.score = 0.0

    @property
    def keywords(self) -> list[Term]:
        """Return the prompt's keywords that occur in this candidate memory."""
        return [term for term in self.matched if term.is_keyword and term.field == WORDS]

    @property
    def has_identifier(self) -> bool:
        """Return True if this memory contains a rare identifier from the prompt, such as an error code."""
        return any(term.identifier and term.rare for term in self.matched)
