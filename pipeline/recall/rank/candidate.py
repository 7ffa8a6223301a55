"""A capture that may be shown."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from membrick.pipeline.recall.query.parse import Term
    from membrick.pipeline.store.reader import Row


class Candidate:
    """`offset` and `chunk` say where it matches best. `score` has everything in it."""

    def __init__(self, row: Row, offset: int = 0, text_score: float = 0.0, chunk: int = 0) -> None:
        self.row = row
        self.offset = offset
        self.chunk = chunk
        self.text_score = text_score  # BM25
        self.matched: list[Term] = []
        self.similarity: float | None = None  # of meaning, where a model is in use and has got to this capture
        self.score = 0.0
