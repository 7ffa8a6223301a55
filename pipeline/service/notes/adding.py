"""Adding a note, through the same queue and stages as a capture."""

import uuid
from contextlib import suppress
from typing import TYPE_CHECKING, Unpack

from membrick.config.base.errors import InputError, MembrickError
from membrick.config.snapshot import require_rules, snapshot
from membrick.config.workspace import Workspace
from membrick.pipeline.capture import intake
from membrick.pipeline.capture.draft import Draft
from membrick.pipeline.ingest.drain import drain
from membrick.pipeline.ingest.write_access import open_for_writing
from membrick.pipeline.queue.item import Item
from membrick.pipeline.service import reading
from membrick.pipeline.state import flags
from membrick.stages import layout
from membrick.stages.identity import memory_id, replaced_note_source, short_hash, source_id

if TYPE_CHECKING:
    from membrick.pipeline.queue.item import Options

_MOST_FAILED = 20


class _NotStoredError(MembrickError):
    """The note has left the queue."""


def add(
    workspace: Workspace, text: str, supersedes: str | None, request_id: str | None, *, pinned: bool = False
) -> str:
    """Returns the note's id, once it is searchable.

    A model chooses request ids and can be misled, so they reach no other note, and destroy no text.
    """
    require_rules(snapshot(workspace))
    if request_id:
        return _store(workspace, text, source_id(layout.NOTE, "request", request_id), supersedes, pinned)
    # A note whose storing failed may still be queued, so the same note again takes its place.
    key, failed = short_hash(text, supersedes or ""), flags.read_report(workspace, flags.FAILED_NOTES)
    source = failed.pop(key, None) if workspace.exists() else None
    if source:
        flags.write_report(workspace, flags.FAILED_NOTES, failed)
    source = source or source_id(layout.NOTE, uuid.uuid4().hex)
    try:
        return _store(workspace, text, source, supersedes, pinned)
    except _NotStoredError:
        raise
    except BaseException:
        with suppress(OSError, MembrickError):
            latest = list(failed.items())[-_MOST_FAILED:]
            flags.write_report(workspace, flags.FAILED_NOTES, dict([*latest, (key, source)]))
        raise


def _store(workspace: Workspace, text: str, source: str, supersedes: str | None, pinned: bool) -> str:
    item = _item(text, source, supersedes=supersedes, pinned=pinned)
    note = memory_id(item.header["source"])
    if note == supersedes:
        raise InputError("a note cannot supersede itself", "Use another request id.")
    workspace.create()
    with reading.stored(workspace) as store:
        earlier = store.text(note) if store else b""
    if earlier and earlier != item.parts["text"]:
        copy = _item(earlier.decode(), replaced_note_source(note, earlier), hidden=True, derived_from=note)
        intake.enqueue(workspace, copy, snapshot(workspace))
    intake.enqueue(workspace, item, snapshot(workspace))
    drain(workspace, backup=True)
    with reading.stored(workspace) as store:
        row = store.get(note) if store else None
    if row is None:
        cause = "the note was not stored: it is a dead letter, or its request id was forgotten"
        raise _NotStoredError(cause, "See `membrick queue dead`.")
    if row.hidden:  # its earlier version was
        with open_for_writing(workspace) as access:
            access.store.set_hidden(row, False)
            access.publish()
    return note


def _item(text: str, source: str, **options: "Unpack[Options]") -> Item:
    item = intake.sanitize(Draft(layout.NOTE, {"text": text}, {"provider": "membrick"}, source=source, options=options))
    if item is None:
        raise InputError("the note is empty", "Give some text to remember.")
    return item
