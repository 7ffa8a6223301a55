"""Filling in vectors. It runs behind the words, and holds no lock while the model works."""

import zlib
from collections.abc import Callable
from contextlib import closing, suppress
from typing import TYPE_CHECKING

from membrick.config.workspace import Workspace
from membrick.pipeline.derived import vectors
from membrick.pipeline.index.embedder import Embedder
from membrick.pipeline.state.database import DamagedRowError
from membrick.pipeline.state.write_lock import write_lock
from membrick.pipeline.store import sides
from membrick.pipeline.store.reader import Row, StoreReader, open_for_reading
from membrick.stages import layout
from membrick.stages.printable import printable
from membrick.stages.signature import signatures

if TYPE_CHECKING:
    from membrick.pipeline.index.embedder import Vector

_AT_ONCE = 24
_PASSAGE = 400  # characters of prose, which is about what the model takes in
_MOST_PARTS = 4


def embed_some(workspace: Workspace, embedder: Embedder, *, patience: float = 0) -> int:
    """Embeds a few pending memories. Returns how many were done: 0 once none is pending."""
    pending = None
    with vectors.opened(workspace) as there:
        pending = there.next_pending(_AT_ONCE) if there and there.identity == embedder.identity else None
    if pending is None:
        return embed_some(workspace, embedder) if _start_vectors(workspace, embedder, patience) else 0
    if pending:
        texts = _texts(workspace, [memory for _, memory, _ in pending])
        coded = {memory: [_coded(embedder.embed(text)) for text in parts] for memory, parts in texts.items()}
        with vectors.opened(workspace) as later:
            if there and later and later.made == there.made:
                later.save((ticket, memory, talk, coded.get(memory, ())) for ticket, memory, talk in pending)
    return len(pending)


def embed_all(workspace: Workspace, embedder: Embedder, progress: Callable[[int], None]) -> None:
    while done := embed_some(workspace, embedder, patience=60):
        progress(done)


def _start_vectors(workspace: Workspace, embedder: Embedder, patience: float) -> bool:
    """Lists every memory as pending, for a first model or another. Returns whether it could."""
    with write_lock(workspace, patience):
        if (store := open_for_reading(workspace)) is None:
            return False
        with closing(store):
            if not vectors.TABLE.is_ready(store):
                return False
            vectors.create(workspace, embedder.identity, vectors.all_wanted(store))
    return True


def _texts(workspace: Workspace, memories: list[str]) -> dict[str, list[str]]:
    """The passages to embed for each memory."""
    if (store := open_for_reading(workspace)) is None:
        return {}
    texts = {}
    with closing(store):
        for row in filter(None, map(store.get, memories)):
            with suppress(zlib.error, DamagedRowError):  # `doctor` tells of it, and the rest must go on
                texts[row.id] = _passages(store, row)
    return texts


def _passages(store: StoreReader, row: Row) -> list[str]:
    """A turn's openings and ending, a note's first parts, and a tool result's start and its error."""
    first = _one_line(sides.prompt_or_input(store, row, _MOST_PARTS * _PASSAGE))
    if row.reply_at is None:
        parts = [first[at : at + _PASSAGE] for at in range(0, len(first), _PASSAGE)]
        return parts[: 1 if row.kind == layout.TURN else _MOST_PARTS]
    second = _one_line(
        layout.without_labels(sides.between(store, row, row.reply_at, min(row.size, row.reply_at + 1000)))
    )
    if row.kind != layout.TURN:
        errors = signatures(sides.answer_or_output(store, row)) if row.provenance.failed else []
        return [text for text in (second, *(line for _, line in errors)) if text]
    ending = _one_line(sides.answer_or_output(store, row, _PASSAGE)) if row.size - row.reply_at > 1.5 * _PASSAGE else ""
    # A short answer leans on its question, so the two are read together.
    parts = [
        first[:_PASSAGE],
        f"{first} {second}" if len(first) + len(second) <= _PASSAGE else second[:_PASSAGE],
        ending,
    ]
    return [text for text in dict.fromkeys(parts) if text]


def _one_line(stored: bytes) -> str:
    return " ".join(printable(stored.decode(errors="ignore")).split())


def _coded(vector: "Vector") -> vectors.Coded:
    """A vector as a bit for each number, and as a byte for each."""
    import numpy as np

    return np.packbits(vector > 0).tobytes(), np.round(vector * (127 / np.abs(vector).max())).astype(np.int8).tobytes()
