"""Writing a person's notes into the team's folder."""

import os
import re
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass

from membrick.config import settings, team
from membrick.config.base import disk
from membrick.config.base.errors import BrokenRuleError, InputError
from membrick.config.workspace import Workspace
from membrick.pipeline.service import reading
from membrick.pipeline.service.notes import marking
from membrick.pipeline.service.sharing import team_notes
from membrick.pipeline.team import files
from membrick.stages import layout
from membrick.stages.events import Event
from membrick.stages.identity import short_hash
from membrick.stages.provenance import Provenance
from membrick.stages.redact.span import MARKER
from membrick.stages.redact.stage import redact

_NAME_WORDS = 6
_NAME_CHARACTERS = 48
_FILE_MODE = 0o644


@dataclass(frozen=True)
class _Outgoing:
    """A note that is about to be shared, with its file's bytes as `body`.

    `is_projects` is false for one of the person's notes for all projects.
    """

    id: str
    text: str
    pinned: bool
    body: bytes
    is_projects: bool


def share(workspace: Workspace, ids: Iterable[str]) -> list[str]:
    """Write notes to the team's folder, enable that folder, and return the paths. If any note is refused, write none.

    A project note's original is hidden, so that agents do not get it twice, or still get it after the team removes it.
    """
    folder = team.folder_in(team.checkout_in_use(workspace))
    rules = _rules_with_teams(workspace, folder)
    outgoing = {note.id: note for note in (_shareable_note(workspace, each, rules, folder) for each in ids)}
    if not outgoing:
        raise InputError("nothing was chosen to share", "Give the id of a note.")
    for each in (folder, f"{folder}/{team.NOTES}"):
        if not disk.has_folder(each):
            os.mkdir(each)
    paths = [_write(folder, note) for note in outgoing.values()]
    if not team.is_on(workspace):
        team_notes.switch(workspace, on=True)
    for note in outgoing.values():
        if note.is_projects:
            marking.hide(workspace, note.id)
    team_notes.keep_current(workspace)
    return paths


def _rules_with_teams(workspace: Workspace, folder: str) -> settings.Redact:
    """Return the redaction rules, including those in the team's `folder` even if that folder is not enabled yet."""
    loaded = settings.load(workspace, team_files=[f"{folder}/{team.CONFIG}"] if disk.has_folder(folder) else [])
    if loaded.broken_rule:
        raise BrokenRuleError(loaded.broken_rule)
    return loaded.settings.redact


def _shareable_note(workspace: Workspace, memory_id: str, rules: settings.Redact, folder: str) -> _Outgoing:
    """Return the note with this id, ready to be written to the team's folder.

    Raise `InputError` if the memory is no note, holds a credential, is not in force, or does not fit a team file.
    """
    team_notes.reject_team_note(workspace, memory_id)
    holder = reading.workspace_of(workspace, memory_id)
    with reading.open_store(holder) as store:
        store, row = reading.find(store, memory_id)
        stored = store.text(row.id)
    if row.kind != layout.NOTE:
        raise InputError(f"{row.id} is a {row.kind}, and only notes are shared", "Write one with `membrick remember`.")
    if _holds_credential(stored, rules):
        raise InputError(
            f"{row.id} holds a credential or other redacted text, so it is not shared", "Write it again without that."
        )
    body = files.formatted(stored.decode(), pinned=bool(row.pinned))
    try:
        text, pinned = files.parse(body)
    except InputError as error:
        raise InputError(f"{row.id} {error.cause}, so it cannot be a team note", "Write it again.") from None
    note = _Outgoing(row.id, text, pinned, body, holder is workspace)
    if not (row.in_force or _file_with(folder, note)):
        raise InputError(f"{row.id} is hidden or superseded, so it is not shared", "See `membrick show`.")
    return note


def _holds_credential(text: bytes, rules: settings.Redact) -> bool:
    """Return whether something was redacted from a text, or would be under these rules."""
    event = Event(source="share", kind="note", created_at=0, received=0, provenance=Provenance(), parts={"text": text})
    return MARKER in redact(event, rules.patterns, emails=rules.emails).parts["text"]


def _file_with(folder: str, note: _Outgoing) -> str | None:
    """Return the path of a file in the team's `folder` with the same text and pinned flag as `note`, or None."""
    for other in files.read_folder(folder).notes:
        if (other.text, other.pinned) == (note.text, note.pinned):
            return f"{os.path.dirname(folder)}/{other.path}"
    return None


def _write(folder: str, note: _Outgoing) -> str:
    """Write a note's file into the team's folder, unless an equal one is there, and return the path.

    The file's name ends in a hash, so that two people's files never clash.
    """
    if existing := _file_with(folder, note):
        return existing
    plain = unicodedata.normalize("NFKD", note.text).encode("ascii", "ignore").decode().lower()
    words = "-".join(re.findall(r"[a-z0-9]+", plain)[:_NAME_WORDS])[:_NAME_CHARACTERS].rstrip("-") or "note"
    ending = short_hash(note.body)[:6]
    while os.path.lexists(path := f"{folder}/{team.NOTES}/{words}-{ending}.md"):  # someone has edited that one since
        ending = short_hash(ending)[:6]
    disk.write_atomically(path, [note.body], mode=_FILE_MODE)
    return path
