"""The dedup stage: decide whether a capture is news, and which of its chunks are."""

from typing import Protocol

from membrick.stages.records import Capture, Change, Version


class StoredVersions(Protocol):
    def version(self, memory: str) -> Version | None: ...

    def is_forgotten(self, memory: str) -> bool: ...

    def has_chunk(self, digest: bytes) -> bool: ...


def dedup(capture: Capture, known: StoredVersions) -> Change | None:
    """What is new in a capture; None when the store already has it, or a later version.

    Skipping is safe even if a crash kept the capture out of the index: the store lists what the index still lacks.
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
    return Change(capture, tuple(piece for piece in distinct.values() if not known.has_chunk(piece.digest)))


def _replaces(capture: Capture, stored: Version) -> bool:
    """Whether a capture takes the place of the stored version."""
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
