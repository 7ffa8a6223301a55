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

_MOST_FAILED = 20


class _NotStoredError(MembrickError):
    """The note has left the queue."""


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
    """Adds a note to the right scope, and returns its id. A correction goes where the corrected memory is."""
    if supersedes is None:
        return add(made_notes_workspace() if user else workspace, text, None, request_id, pinned=pin, details=details)
    team_notes.require_own(workspace, supersedes)
    holder = reading.holder(workspace, supersedes)
    if user and holder is workspace:
        raise InputError("a note for all projects cannot supersede this project's", "Forget or hide that one.")
    with reading.stored(holder) as store:
        store, corrected = reading.find(store, supersedes)
        replaced = marks.live_end(store, corrected.id) or corrected
    return add(holder, text, corrected.id, request_id, pinned=pin or bool(replaced.pinned), details=details)


def add_by_agent(
    workspace: Workspace, text: str, supersedes: str | None, request_id: str | None, evidence: Sequence[str]
) -> str:
    """Adds a note that is marked as an agent's, and is forgotten with any of its `evidence`. Returns its id."""
    if supersedes is not None:
        protection.require_changeable(workspace, supersedes)
    if request_id:
        protection.require_request_changeable(workspace, request_id)
    details: Details = {"author": "agent"}
    if evidence:
        with reading.stored(workspace) as store:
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
    """Returns the note's id, once it is searchable.

    A model chooses request ids and can be misled, so they reach no other note, and destroy no text.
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
            latest = list(failed.items())[-_MOST_FAILED:]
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
    """Stores a note under a source, and returns its id. An earlier text of that note is kept as a hidden memory."""
    item = _item(text, source, supersedes=supersedes, details=details or {})
    note = memory_id(item.header["source"])
    if note == supersedes:
        raise InputError("a note cannot supersede itself", "Use another request id.")
    workspace.create()
    with reading.stored(workspace) as store:
        stored = store.get(note) if store else None
        earlier = store.text(note) if store and stored and stored.kind == layout.NOTE else b""
        _add_marks(item, store, pinned=pinned, is_repeat=earlier == item.parts["text"])
    if earlier and earlier != item.parts["text"]:
        evidence = stored.details if stored else {}
        copy = _item(
            earlier.decode(), replaced_note_source(note, earlier), hidden=True, derived_from=note, details=evidence
        )
        intake.enqueue(workspace, copy, snapshot(workspace))
    enqueue_and_store(workspace, item)
    return note


def enqueue_and_store(workspace: Workspace, item: Item) -> None:
    """Queues an item and waits until it is stored. Raises if it was not."""
    require_rules(snapshot(workspace))
    intake.enqueue(workspace, item, snapshot(workspace))
    drain(workspace, backup=True)
    with reading.stored(workspace) as store:
        is_stored = store is not None and store.get(memory_id(item.header["source"])) is not None
    if not is_stored:
        cause = "the note was not stored: it is a dead letter, or its request id was forgotten"
        raise _NotStoredError(cause, "See `membrick queue dead`.")


def _add_marks(item: Item, store: StoreReader | None, *, pinned: bool, is_repeat: bool) -> None:
    """Dates a note's marks after the stored ones, so that they win. A repeated request corrects nothing anew."""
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


def _item(text: str, source: str, **options: "Unpack[Options]") -> Item:
    item = intake.sanitize(Draft(layout.NOTE, {"text": text}, {"provider": "membrick"}, source=source, options=options))
    if item is None:
        raise InputError("the note is empty", "Give some text to remember.")
    return item
