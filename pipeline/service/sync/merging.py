"""Taking another machine's lines into the store. In any order, the same lines give the same memory.

Of two texts the later version wins, of two marks the later one, and a tombstone wins over everything.
"""

import time
from collections.abc import Iterable
from dataclasses import replace
from typing import Annotated

from pydantic import BaseModel, ConfigDict, Field

from membrick.config.base import jsontext, times
from membrick.config.base.errors import InputError
from membrick.config.workspace import Workspace
from membrick.pipeline.backups import rotation
from membrick.pipeline.ingest import retention
from membrick.pipeline.ingest.write_access import WriteAccess, open_for_writing
from membrick.pipeline.service.erasing.erasure import scrub
from membrick.pipeline.service.sync import folder
from membrick.pipeline.service.sync.report import SyncReport
from membrick.pipeline.service.transfer import exports
from membrick.pipeline.store import exchange
from membrick.pipeline.store.exchange import Tombstone
from membrick.pipeline.store.reader import Row
from membrick.pipeline.store.writer import StoreWriter
from membrick.stages import layout
from membrick.stages.chunk import chunk
from membrick.stages.details import MemoryId
from membrick.stages.events import Event, Moment
from membrick.stages.identity import replaced_note_source
from membrick.stages.records import Capture, Change
from membrick.stages.redact.span import MARKER
from membrick.stages.redact.stage import redact


class _Record(BaseModel):
    """The fields that a sync file's line has besides those of an export line."""

    model_config = ConfigDict(hide_input_in_errors=True)

    forgotten: tuple[MemoryId, str, str, Annotated[int, Field(ge=-(2**63), lt=2**63)]] | None = None
    ended: tuple[str, Moment] | None = None
    version_at: Moment = 0
    received: Moment = 0
    reply_at: Moment | None = None
    derived_from: MemoryId | None = None


def merge(workspace: Workspace, lines: Iterable[bytes], report: SyncReport) -> int:
    """Store one batch of lines from other machines' sync files, as one transaction, and count them in `report`.

    Return how many lines could not be used.
    """
    unusable = 0
    with open_for_writing(workspace) as access:
        access.require_rules()
        with access.store.transaction():
            for line in lines:
                try:
                    with access.store.transaction():
                        _merge_line(access, line, report)
                except (ValueError, RecursionError, InputError):
                    unusable += 1
                access.lock.beat()
        access.publish()
    return unusable


def finish(workspace: Workspace, report: SyncReport) -> None:
    """Finish a sync merge: forget memories derived from forgotten ones, and purge their text from index and backups.

    Then apply the retention limits, and back up.
    """
    with open_for_writing(workspace) as access:
        store = access.store
        with store.transaction():
            while resting := store.dependents_of(each.id for each in exchange.tombstones(store)):
                for row in resting:
                    _forget(store, Tombstone(row.id, row.kind, row.match_key, row.created_at), report)
        if exchange.is_erasure_due(store):
            report.problems += [
                f"{path} may still hold forgotten text; run `membrick repair`" for path in scrub(access)
            ]
            exchange.set_erasure_due(store, due=False)
        access.publish()
        retention.apply(access, time.time())
        rotation.keep_recent(access, eager=True)


def _merge_line(access: WriteAccess, line: bytes, report: SyncReport) -> None:
    """Apply one line of another machine's sync file: erase a forgotten memory, end a session, or merge a memory.

    A memory is redacted with this machine's rules first.
    """
    fields = jsontext.loads(line)
    record = _Record.model_validate(fields)
    if record.forgotten:
        _forget(access.store, Tombstone(*record.forgotten), report)
    elif record.ended:
        exchange.end_session(access.store, *record.ended)
    elif item := exports.as_item(fields):
        created_at = times.parse(item.header["timestamp"])
        arrived = {"created_at": created_at, "received": record.received, "derived_from": record.derived_from}
        event = Event.model_validate({**item.header, **arrived, "parts": item.parts})
        rules = access.settings.redact
        capture = chunk(redact(event, rules.patterns, emails=rules.emails, just_sanitized=True))
        if capture.event.parts["text"] == fields["content"].encode(errors="replace"):
            # A prompt may quote the label by which its answer would otherwise be found.
            capture = replace(capture, reply_at=record.reply_at and min(record.reply_at, capture.size))
        _merge_memory(access.store, capture, record.version_at, report)


def _forget(store: StoreWriter, tombstone: Tombstone, report: SyncReport) -> None:
    """Erase the memory that `tombstone` records as forgotten, and save the tombstone so that it cannot return.

    A tool call and its result are erased together, and counted in `report`.
    """
    if not store.is_forgotten(tombstone.id) or store.get(tombstone.id):  # a backup may hold what the store lacks
        exchange.set_erasure_due(store, due=True)
    store.add_tombstone(*tombstone)
    if (row := store.get(tombstone.id)) is None:
        return
    step = store.call_and_result(row)
    for half in step:
        store.add_tombstone(half.id, half.kind, half.match_key, half.created_at)
    store.delete(step)
    report.forgotten += len(step)


def _merge_memory(store: StoreWriter, capture: Capture, version_at: int, report: SyncReport) -> None:
    """Store another machine's memory, or merge its text and flags (hidden, pinned, superseded) into our copy.

    `version_at` dates its text. Count it in `report`. Skip it if it, or a memory it derives from, was forgotten.
    """
    event = capture.event
    if any(map(store.is_forgotten, filter(None, [event.id, event.derived_from, *event.details.get("evidence", [])]))):
        return
    before = store.get(event.id)
    if before is None:
        _save(store, capture, version_at)
    else:
        _take_later_version(store, before, capture, version_at)
    store.merge_marks(event)
    if (after := store.get(event.id)) is None:
        return
    _agree_on_corrected(store, after, event)
    report.received += before is None
    report.updated += before is not None and folder.state_of(before) != folder.state_of(after)


def _take_later_version(store: StoreWriter, row: Row, capture: Capture, version_at: int) -> None:
    """Replace the text of the stored `row` by that of another machine's `capture`, if that is the later version.

    A note's replaced text stays as a hidden memory, as it does on one machine.
    """
    event = capture.event
    ours = store.text(row.id)
    theirs = event.parts["text"]
    our_rank = _version_rank(row.kind, row.reply_at, bool(row.from_transcript), (row.version_at, row.received), ours)
    if (
        _version_rank(event.kind, capture.reply_at, event.from_transcript, (version_at, event.received), theirs)
        <= our_rank
    ):
        return
    if (ours, row.created_at, row.kind) == (theirs, event.created_at, event.kind):
        exchange.set_version(store, row.id, version_at, event.received, from_transcript=event.from_transcript)
        return
    _save(store, capture, version_at)
    if theirs.count(MARKER) > ours.count(MARKER):  # the other machine has redacted more of it
        exchange.set_erasure_due(store, due=True)
    elif row.kind == layout.NOTE and ours != theirs:
        _keep_hidden(store, row, ours)


def _version_rank(
    kind: str, reply_at: int | None, from_transcript: bool, stamp: tuple[int, int], text: bytes
) -> tuple[bool, bool, tuple[int, int], int, bytes]:
    """Return a sort key for one version of a memory; in a sync conflict, the highest key wins.

    Prefer an answered turn, then a hook's capture over a transcript's, then the later `stamp`, then more redactions.
    """
    return kind == layout.TURN and bool(reply_at), not from_transcript, stamp, text.count(MARKER), text


def _save(store: StoreWriter, capture: Capture, version_at: int) -> None:
    """Store a memory from another machine, keeping that machine's timestamp for this version of it (`version_at`)."""
    event = capture.event
    store.save(Change(capture, capture.chunks))
    exchange.set_version(store, event.id, version_at, event.received, from_transcript=event.from_transcript)


def _keep_hidden(store: StoreWriter, note: Row, text: bytes) -> None:
    """Store a note's replaced `text` as a hidden memory, unless that copy is stored already or was forgotten."""
    copy = Event(
        source=replaced_note_source(note.id, text),
        kind="note",
        created_at=note.created_at,
        received=note.received,
        provenance=note.provenance,
        parts={"text": text},
        hidden=True,
        derived_from=note.id,
    )
    if not (store.get(copy.id) or store.is_forgotten(copy.id)):
        _save(store, chunk(copy), note.version_at)
        store.merge_marks(copy)


def _agree_on_corrected(store: StoreWriter, row: Row, event: Event) -> None:
    """Resolve a sync conflict in which our `row` and another machine's `event` supersede different memories.

    This happens when a memory in a chain of corrections is forgotten. Prefer an unforgotten one, then the greater id.
    """
    if row.supersedes and event.supersedes and row.supersedes != event.supersedes:
        chosen = max(row.supersedes, event.supersedes, key=lambda memory: (not store.is_forgotten(memory), memory))
        if chosen != row.supersedes and row.superseded_at == event.superseded_at:
            exchange.set_corrected(store, row, chosen)
