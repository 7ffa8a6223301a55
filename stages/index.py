"""The index stage: write changes to the store, which is the truth, then bring the search index in line with it."""

from collections.abc import Callable, Iterable
from typing import Protocol

from membrick.stages.records import Change


class ChunkStore(Protocol):
    """The store as the index stage uses it: it saves changes, and lists the chunks that the search index lags on."""

    def save(self, *changes: Change) -> None:
        """Store the changes and, in the same transaction, list each chunk that they touched as unindexed."""

    def unindexed(self, after: int) -> Iterable[tuple[int, bytes | None, bool]]:
        """Yield each chunk that is out of date in the search index: its number, its digest, and if it is conversation.

        Only numbers above `after` count. The digest is None if no visible memory uses the chunk.
        """

    def text_to_index(self, chunk: int) -> bytes:
        """Return the text of the chunk with this number."""

    def mark_indexed(self, documents: int) -> None:
        """Empty the list of unindexed chunks, and record how many documents the search index now holds."""


class ChunkIndex(Protocol):
    """The search index as the index stage writes to it, with one document for each chunk."""

    def remove(self, chunk: int) -> None:
        """Remove the chunk with this number from the search index, if it is there."""

    def put(self, chunk: int, digest: bytes, talk: bool, text_of: Callable[[int], bytes]) -> None:
        """Make the search index hold a chunk once, under its number. `talk` says whether it is conversation.

        `text_of(chunk)` is called only if the index has not been told the terms of the text with this digest.
        """

    def commit(self) -> int:
        """Commit the additions and removals, and return how many documents the search index now holds."""


def store(changes: Iterable[Change | None], chunks: ChunkStore) -> None:
    """Save changes to the store, skipping each None, which `dedup` returns when there is nothing new."""
    if news := list(filter(None, changes)):
        chunks.save(*news)


def publish(chunks: ChunkStore, index: ChunkIndex, meanwhile: Callable[[], None] = lambda: None) -> None:
    """Update the search index with each chunk that the store lists as unindexed, and commit it.

    `meanwhile` runs while the index's own thread takes the chunks in. Safe to repeat after a crash at any point: a
    chunk leaves the list only once the index has committed.
    """
    touched = stage(chunks, index)
    meanwhile()
    if touched:
        chunks.mark_indexed(index.commit())


def stage(chunks: ChunkStore, index: ChunkIndex, after: int = 0) -> bool:
    """Hand the search index each unindexed chunk with a number above `after`, and return whether there was any.

    Nothing is committed, so the store goes on listing them.
    """
    touched = False
    for chunk, digest, talk in chunks.unindexed(after):
        touched = True
        if digest is None:
            index.remove(chunk)
        else:
            index.put(chunk, digest, talk, chunks.text_to_index)
    return touched
