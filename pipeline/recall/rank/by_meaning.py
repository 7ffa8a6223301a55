"""Candidates that mean what the query means: the nearest by their signs, scored again by their bytes."""

from __future__ import annotations

import threading
from collections import OrderedDict
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from membrick.pipeline.derived import vectors

if TYPE_CHECKING:
    from collections.abc import Iterable

    from numpy.typing import NDArray

    from membrick.config.workspace import Workspace
    from membrick.pipeline.index.embedder import Embedder

_NEAREST = 200
_MOST_KEPT = 16  # workspaces whose signs stay in memory
_READ_AT_ONCE = 20_000
_WAIT_SECONDS = 0.1


@dataclass(frozen=True)
class _Signs:
    """The sign bits of a batch of vectors, with their row `ids` and whether each is of conversation (`talk`).

    `words` has a row for each 64 bits and a column for each vector, since numpy counts along rows faster.
    """

    ids: NDArray[np.int64]
    talk: NDArray[np.bool_]
    words: NDArray[np.uint64]


_kept: OrderedDict[str, list[_Signs]] = OrderedDict()
_keeping = threading.Lock()


def similarities(
    workspace: Workspace, embedder: Embedder, text: str, also: Iterable[str], *, talk_only: bool
) -> dict[str, float]:
    """Return {memory id: cosine similarity to `text`} for the nearest memories and for the ids in `also`.

    `talk_only` keeps tool calls and their output out of the nearest. Return {} if there are no usable embeddings.
    """
    with vectors.opened(workspace, _WAIT_SECONDS) as there:
        if there is None or there.identity != embedder.identity or not (parts := signs_of(there)):
            return {}
        asked = embedder.embed(text)
        wanted = _as_uint64_columns(np.packbits(asked > 0).tobytes(), 1)
        nearest = _nearest(parts, wanted, talk_only)
        rows = there.codes(nearest, also)
        codes = np.frombuffer(b"".join(row[1] for row in rows), np.int8).reshape(-1, len(asked)).astype(np.float32)
        cosines = np.einsum("ij,j->i", codes, asked) / np.linalg.norm(codes, axis=1)
        return {rows[at][0]: float(cosines[at]) for at in np.argsort(cosines)}  # a memory's best part comes last
    return {}


def signs_of(there: vectors.Vectors) -> list[_Signs]:
    """Return the sign bits (one per dimension) of every embedding in the vector store `there`, in cached batches.

    Only new vectors are read. An erased one may stay cached, but has no stored bytes and so is never scored.
    """
    with _keeping:
        parts = _kept[there.file_id] = _kept.pop(there.file_id, [])
        while len(_kept) > _MOST_KEPT:
            _kept.popitem(last=False)
        while rows := there.signs_after(int(parts[-1].ids[-1]) if parts else 0, _READ_AT_ONCE):
            ids, talk, bits = zip(*rows, strict=True)
            new = _Signs(np.array(ids), np.array(talk, bool), _as_uint64_columns(b"".join(bits), len(rows)))
            if parts and len(parts[-1].ids) < _READ_AT_ONCE:
                old = parts.pop()
                new = _Signs(np.r_[old.ids, new.ids], np.r_[old.talk, new.talk], np.hstack([old.words, new.words]))
            parts.append(new)
        return list(parts)


def _nearest(parts: list[_Signs], wanted: NDArray[np.uint64], talk_only: bool) -> list[int]:
    """Return the row ids of the vectors whose sign bits differ least from `wanted`."""
    apart = np.concatenate([np.bitwise_count(part.words ^ wanted).sum(axis=0, dtype=np.uint16) for part in parts])
    ids = np.concatenate([part.ids for part in parts])
    talk = np.concatenate([part.talk for part in parts])
    # Conversation gets places of its own, which tool output would otherwise take.
    chosen = [_least(apart[talk], ids[talk]), [] if talk_only else _least(apart[~talk], ids[~talk])]
    return [each for some in chosen for each in some]


def _least(apart: NDArray[np.uint16], ids: NDArray[np.int64]) -> list[int]:
    """Return the `ids` with the smallest distances in `apart`, up to a fixed number and in no order."""
    return list((ids if len(ids) <= _NEAREST else ids[np.argpartition(apart, _NEAREST)[:_NEAREST]]).tolist())


def _as_uint64_columns(bits: bytes, vectors: int) -> NDArray[np.uint64]:
    """Pack the bit strings of `vectors` embeddings into a matrix of 64-bit integers, one column per embedding."""
    each = np.frombuffer(bits, np.uint8).reshape(vectors, -1)
    return np.ascontiguousarray(np.pad(each, ((0, 0), (0, -each.shape[1] % 8))).view(np.uint64).T)
