"""The index stage: write changes to the store, which is the truth, then bring the search index in line with it."""

from collections.abc import Callable, Iterable
from typing import Protocol

from membrick.stages.records import Change


class ChunkStore(Protocol):
    def save(self, change: Change) -> None:
        """Store the change and, in the same transaction, list each chunk that it touched as unindexed."""

    def unindexed(self) -> Iterable[tuple[int, bytes | None, bool]]:
        """Each listed chunk: its number, its text (None if nothing visible uses it), and whether it is conversation."""

    def mark_indexed(self, documents: int) -> None: ...


class ChunkIndex(Protocol):
    def remove(self, chunk: int) -> None: ...

    def add(self, chunk: int, text: bytes, talk: bool) -> None: ...

    def commit(self) -> int:
        """Returns how many documents the index now holds."""


def store(change: Change | None, chunks: ChunkStore) -> None:
    if change is not None:
        chunks.save(change)


def publish(chunks: ChunkStore, index: ChunkIndex, meanwhile: Callable[[], None] = lambda: None) -> None:
    """Brings the index in line with the store. `meanwhile` runs while the index's own thread takes the chunks in.

    Safe to repeat after a crash at any point: a chunk leaves the list only once the index has committed.
    """
    touched = False
    for chunk, text, talk in chunks.unindexed():
        touched = True
        index.remove(chunk)
        if text is not None:
            index.add(chunk, text, talk)
    meanwhile()
    if touched:
        chunks.mark_indexed(index.commit())
