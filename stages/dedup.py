"""The dedup stage: decide whether a capture is news, and which of its chunks are."""

from typing import Protocol

from membrick.stages.records import Capture, Change, Version


class StoredVersions(Protocol):
    """The look-ups that the dedup stage needs from the store."""

    def version(self, memory: str) -> Version | None:
        """Return the hash and times of the stored memory with this id; None if there is no such memory."""

    def is_forgotten(self, memory: str) -> bool:
        """Return whether the memory with this id was forgotten, and so has a tombstone."""

    def has_chunk(self, digest: bytes) -> bool:
        """Return whether the store holds a chunk whose text has this hash."""


def dedup(capture: Capture, known: StoredVersions) -> Change | None:
    """Return the store update for a capture, with only the chunks that the store lacks.

    Return None if the memory was forgotten or its stored version takes precedence. Skipping is safe even if a crash
    kept the capture out of the search index: the store lists the chunks that are still unindexed.
    """
    event = capture.event
    if known.is_forgotten(event.id) and not event.restore:
        return None
    stored = known.version(event.id)
    if stored is not None:
        if not _replaces(capture, stored):
            return None
        if stored.digest == capture.digest:
            return Change(capture, (), same_text=True)
    distinct = {piece.digest: piece for piece in capture.chunks}
    new_chunks = tuple(piece for piece in distinct.values() if not known.has_chunk(piece.digest))
    return Change(capture, new_chunks, is_new=stored is None)


def _replaces(capture: Capture, stored: Version) -> bool:
    """Return True if a new capture should overwrite the stored version of the same memory.

    The later one wins. But a version captured by a hook beats one imported from a transcript, unless only the imported
    one has both the prompt and the reply.
    """
    event = capture.event
    if event.from_transcript != stored.from_transcript:
        # What a hook saw is the better record, unless only the transcript has both sides of it.
        if event.from_transcript:
            gains_reply = stored.reply_at is None and capture.reply_at is not None
            gains_prompt = stored.reply_at == 0 and bool(capture.reply_at)
            return gains_reply or gains_prompt
        return True
    if event.from_transcript:  # the later reading wins, even where it dates the event earlier
        return event.received >= stored.stamp[1]
    return (event.created_at, event.received) >= stored.stamp
