"""Adding a note, through the same queue and stages as a capture."""

import uuid
from typing import TYPE_CHECKING, Unpack

from membrick.config.base.errors import InputError, MembrickError
from membrick.config.snapshot import snapshot
from membrick.config.workspace import Workspace
from membrick.pipeline.capture import intake
from membrick.pipeline.capture.draft import Draft
from membrick.pipeline.ingest.drain import drain
from membrick.pipeline.ingest.write_access import open_for_writing
from membrick.pipeline.queue.item import Item
from membrick.pipeline.service import reading
from membrick.stages import layout
from membrick.stages.identity import memory_id, replaced_note_source, source_id

if TYPE_CHECKING:
    from membrick.pipeline.queue.item import Options


def add(
    workspace: Workspace, text: str, supersedes: str | None, request_id: str | None, *, pinned: bool = False
) -> str:
    """Returns the note's id, once it is searchable.

    A model chooses request ids and can be misled, so they reach no other note, and destroy no text.
    """
    source = source_id(layout.NOTE, "request", request_id) if request_id else source_id(layout.NOTE, uuid.uuid4().hex)
    item = _item(text, source, supersedes=supersedes, pinned=pinned)
    note = memory_id(item.header["source"])
    if note == supersedes:
        raise InputError("a note cannot supersede itself", "Use another request id.")
    with reading.stored(workspace) as store:
        earlier = store.text(note) if store else b""
    if earlier and earlier != item.parts["text"]:
        copy = _item(earlier.decode(), replaced_note_source(note, earlier), hidden=True, derived_from=note)
        intake.enqueue(workspace, copy, snapshot(workspace))
    intake.enqueue(workspace, item, snapshot(workspace))
    drain(workspace)
    with reading.stored(workspace) as store:
        row = store.get(note) if store else None
    if row is None:
        cause = "the note was not stored: it is a dead letter, or its request id was forgotten"
        raise MembrickError(cause, "See `membrick queue dead`.")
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
