"""Adding a note, through the same queue and stages as a capture."""

import uuid
from collections.abc import Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, Unpack

from membrick.config.base import times
from membrick.config.base.errors import InputError, MembrickError
from membrick.config.snapshot import require_rules, snapshot
from membrick.config.user import made_notes_workspace
from membrick.config.workspace import Workspace
from membrick.pipeline.capture import intake
from membrick.pipeline.capture.draft import Draft
from membrick.pipeline.ingest.drain import drain
from membrick.pipeline.queue.item import Item
from membrick.pipeline.service import reading
from membrick.pipeline.service.notes import protection
from membrick.pipeline.service.sharing import team_notes
from membrick.pipeline.state import flags, reflection
from membrick.pipeline.store import marks
from membrick.pipeline.store.reader import StoreReader
from membrick.stages import layout
from membrick.stages.details import Details
from membrick.stages.identity import memory_id, replaced_note_source, short_hash, source_id

if TYPE_CHECKING:
    from membrick.pipeline.queue.item import Options

_MOST_FAILED_NOTES = 20


class _NotStoredError(MembrickError):
    """A note has left the queue without being stored: it is a dead letter, or its id was forgotten."""


def remember(
    workspace: Workspace,
    text: str,
    supersedes: str | None,
    request_id: str | None,
    *,
    pin: bool,
    user: bool,
    details: Details,
) -> str:
    """Store a note in the project, or with `user` among the person's own notes, and return its id.

    A note that supersedes a memory goes to that memory's scope, and is pinned if the one it replaces was.
    """
    if supersedes is None:
        return add(made_notes_workspace() if user else workspace, text, None, request_id, pinned=pin, details=details)
    team_notes.reject_team_note(workspace, supersedes)
    holder = reading.workspace_of(workspace, supersedes)
    if user and holder is workspace:
        raise InputError("a note for all projects cannot supersede this project's", "Forget or hide that one.")
    with reading.open_store(holder) as store:
        store, corrected = reading.find(store, supersedes)
        replaced = marks.live_end(store, corrected.id) or corrected
    return add(holder, text, corrected.id, request_id, pinned=pin or bool(replaced.pinned), details=details)


def add_by_agent(
    workspace: Workspace, text: str, supersedes: str | None, request_id: str | None, evidence: Sequence[str]
) -> str:
    """Store a note marked as an agent's, and return its id. Raise if it replaces what only the person may change.

    `evidence` has the ids of the memories that the note rests on; it is forgotten with any of them.
    """
    if supersedes is not None:
        protection.require_changeable(workspace, supersedes)
    if request_id:
        protection.require_request_changeable(workspace, request_id)
    details: Details = {"author": "agent"}
    if evidence:
        with reading.open_store(workspace) as store:
            details["evidence"] = list(dict.fromkeys(reading.find(store, memory)[1].id for memory in evidence))
    note = remember(workspace, text, supersedes, request_id, pin=False, user=False, details=details)
    if evidence:
        reflection.note_answered(workspace, times.now())
    return note


def add(
    workspace: Workspace,
    text: str,
    supersedes: str | None,
    request_id: str | None,
    *,
    pinned: bool = False,
    details: Details | None = None,
) -> str:
    """Store a note in this workspace, and return its id once it is searchable.

    Repeating a `request_id` replaces that request's note. A model picks these ids and can be misled, so an id can
    never overwrite any other note, and the replaced text is kept.
    """
    require_rules(snapshot(workspace))
    if request_id:
        source = source_id(layout.NOTE, "request", request_id)
        return store_note(workspace, text, source, supersedes=supersedes, pinned=pinned, details=details)
    # A note whose storing failed may still be queued, so the same note again takes its place.
    key = short_hash(text, supersedes or "")
    failed = flags.read_report(workspace, flags.FAILED_NOTES)
    failed_source = failed.pop(key, None) if workspace.exists() else None
    if failed_source:
        flags.write_report(workspace, flags.FAILED_NOTES, failed)
    source = failed_source or source_id(layout.NOTE, uuid.uuid4().hex)
    try:
        return store_note(workspace, text, source, supersedes=supersedes, pinned=pinned, details=details)
    except _NotStoredError:
        raise
    except BaseException:
        with suppress(OSError, MembrickError):
            latest = list(failed.items())[-_MOST_FAILED_NOTES:]
            flags.write_report(workspace, flags.FAILED_NOTES, dict([*latest, (key, source)]))
        raise


def store_note(
    workspace: Workspace,
    text: str,
    source: str,
    *,
    supersedes: str | None = None,
    pinned: bool,
    details: Details | None,
) -> str:
    """Store a note and return its id, which is derived from `source`.

    If a note with that source has different text, keep the old text as a hidden memory.
    """
    item = _note_item(text, source, supersedes=supersedes, details=details or {})
    note = memory_id(item.header["source"])
    if note == supersedes:
        raise InputError("a note cannot supersede itself", "Use another request id.")
    workspace.create()
    with reading.open_store(workspace) as store:
        stored = store.get(note) if store else None
        earlier = store.text(note) if store and stored and stored.kind == layout.NOTE else b""
        _add_marks(item, store, pinned=pinned, is_repeat=earlier == item.parts["text"])
    if earlier and earlier != item.parts["text"]:
        evidence = stored.details if stored else {}
        copy = _note_item(
            earlier.decode(), replaced_note_source(note, earlier), hidden=True, derived_from=note, details=evidence
        )
        intake.enqueue(workspace, copy, snapshot(workspace))
    enqueue_and_store(workspace, item)
    return note


def enqueue_and_store(workspace: Workspace, item: Item) -> None:
    """Queue a note's `item` and store everything queued. Raise `MembrickError` if the note is not stored afterwards."""
    require_rules(snapshot(workspace))
    intake.enqueue(workspace, item, snapshot(workspace))
    drain(workspace, backup=True)
    with reading.open_store(workspace) as store:
        is_stored = store is not None and store.get(memory_id(item.header["source"])) is not None
    if not is_stored:
        cause = "the note was not stored: it is a dead letter, or its request id was forgotten"
        raise _NotStoredError(cause, "See `membrick queue dead`.")


def _add_marks(item: Item, store: StoreReader | None, *, pinned: bool, is_repeat: bool) -> None:
    """Set the pin, unhide and supersede fields in a note's queue item, timestamped to override the stored values.

    `is_repeat` is True if the same text is already stored; a repeat does not supersede the same memory again.
    """
    header = item.header
    stored = store.get(memory_id(header["source"])) if store else None
    if pinned:
        header["pinned"] = True
        header["pinned_at"] = marks.after(stored.pinned_at if stored else 0)
    if stored and stored.hidden:
        header["hidden_at"] = marks.after(stored.hidden_at)
    corrected = header["supersedes"]
    if store and corrected and not (is_repeat and stored and stored.supersedes == corrected):
        members = [*marks.chain(store, corrected), *(marks.chain(store, stored.id) if stored else ())]
        header["superseded_at"] = marks.after(*(member.superseded_at for member in members))


def _note_item(text: str, source: str, **options: "Unpack[Options]") -> Item:
    """Return the queue item for a note, with credentials removed. Raise `InputError` if the note is empty."""
    item = intake.sanitize(Draft(layout.NOTE, {"text": text}, {"provider": "membrick"}, source=source, options=options))
    if item is None:
        raise InputError("the note is empty", "Give some text to remember.")
    return item
