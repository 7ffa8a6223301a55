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

_MEMORIES_AT_ONCE = 24
_PASSAGE_CHARACTERS = 400  # of prose, which is about what the model takes in
_MOST_PARTS = 4


def embed_some(workspace: Workspace, embedder: Embedder, *, patience: float = 0) -> int:
    """Compute and save the vectors of a few memories that lack them. Return how many were done; 0 if none waits.

    `patience` is the seconds to wait for the write lock, which is needed only to start a new file of vectors.
    """
    pending = None  # stays so if a damaged file of vectors ends the block early
    with vectors.opened(workspace) as before:
        pending = before.next_pending(_MEMORIES_AT_ONCE) if before and before.identity == embedder.identity else None
    if pending is None:
        return embed_some(workspace, embedder) if _start_vectors(workspace, embedder, patience) else 0
    if pending:
        texts = _texts(workspace, [memory for _, memory, _ in pending])
        coded = {memory: [_quantize(embedder.embed(text)) for text in parts] for memory, parts in texts.items()}
        with vectors.opened(workspace) as later:
            if before and later and later.file_id == before.file_id:
                later.save((ticket, memory, talk, coded.get(memory, ())) for ticket, memory, talk in pending)
    return len(pending)


def embed_all(workspace: Workspace, embedder: Embedder, progress: Callable[[int], None]) -> None:
    """Compute and save the vectors of every memory that lacks them, calling `progress` with each batch's count."""
    while done := embed_some(workspace, embedder, patience=60):
        progress(done)


def _start_vectors(workspace: Workspace, embedder: Embedder, patience: float) -> bool:
    """Create the file of vectors for a new model, with every memory listed as waiting to be embedded.

    Return False if the store is missing or not ready for that.
    """
    with write_lock(workspace, patience):
        if (store := open_for_reading(workspace)) is None:
            return False
        with closing(store):
            if not vectors.TABLE.is_ready(store):
                return False
            vectors.create(workspace, embedder.identity, vectors.all_wanted(store))
    return True


def _texts(workspace: Workspace, memories: list[str]) -> dict[str, list[str]]:
    """Return the passages to embed for each of these memory ids. A missing or damaged memory is left out."""
    if (store := open_for_reading(workspace)) is None:
        return {}
    texts = {}
    with closing(store):
        for row in filter(None, map(store.get, memories)):
            with suppress(zlib.error, DamagedRowError):  # `doctor` tells of it, and the rest must go on
                texts[row.id] = _passages(store, row)
    return texts


def _passages(store: StoreReader, row: Row) -> list[str]:
    """Return the short passages of a memory's text to embed.

    For a turn they are the start of the prompt and both ends of the answer; for a note, its first parts; and for a tool
    result, the start of its output and its error lines.
    """
    first = _one_line(sides.prompt_or_input(store, row, _MOST_PARTS * _PASSAGE_CHARACTERS))
    if row.reply_at is None:
        parts = [first[at : at + _PASSAGE_CHARACTERS] for at in range(0, len(first), _PASSAGE_CHARACTERS)]
        return parts[: 1 if row.kind == layout.TURN else _MOST_PARTS]
    reply_start = sides.between(store, row, row.reply_at, min(row.size, row.reply_at + 1000))
    second = _one_line(layout.text_for_matching(reply_start))
    if row.kind != layout.TURN:
        errors = signatures(sides.answer_or_output(store, row)) if row.provenance.failed else []
        return [text for text in (second, *(line for _, line in errors)) if text]
    is_long_answer = row.size - row.reply_at > 1.5 * _PASSAGE_CHARACTERS
    ending = _one_line(sides.answer_or_output(store, row, _PASSAGE_CHARACTERS)) if is_long_answer else ""
    # A short answer leans on its question, so the two are read together.
    parts = [
        first[:_PASSAGE_CHARACTERS],
        f"{first} {second}" if len(first) + len(second) <= _PASSAGE_CHARACTERS else second[:_PASSAGE_CHARACTERS],
        ending,
    ]
    return [text for text in dict.fromkeys(parts) if text]


def _one_line(stored: bytes) -> str:
    """Return stored text as one printable line, with each run of white space made a single space."""
    return " ".join(printable(stored.decode(errors="ignore")).split())


def _quantize(vector: "Vector") -> vectors.Coded:
    """Return a vector in its two stored forms: a sign bit for each number, and a signed byte for each."""
    import numpy as np

    sign_bits = np.packbits(vector > 0)
    scaled = np.round(vector * (127 / np.abs(vector).max()))
    return sign_bits.tobytes(), scaled.astype(np.int8).tobytes()
