"""The dedup stage's look-ups for a group of events."""

from membrick.pipeline.store.already_stored import known_ids
from membrick.pipeline.store.writer import StoreWriter
from membrick.stages.records import Version


class GroupLookups:
    """Answers as the store does, but learns in one query which of the `ids` it has never held.

    It is valid until the store is next written.
    """

    def __init__(self, store: StoreWriter, ids: list[str]) -> None:
        self._store = store
        self._unknown = set(ids) - known_ids(store, ids)

    def version(self, memory: str) -> Version | None:
        """Return the digest and the times of the stored memory with this id; None if there is none."""
        return None if memory in self._unknown else self._store.version(memory)

    def is_forgotten(self, memory: str) -> bool:
        """Return whether the memory with this id was forgotten."""
        return memory not in self._unknown and self._store.is_forgotten(memory)

    def has_chunk(self, digest: bytes) -> bool:
        """Return whether a chunk of text with this digest is stored already."""
        return self._store.has_chunk(digest)
