"""Bringing the store that mirrors a checkout's team notes in line with the files, which are the truth."""

import shutil
from contextlib import suppress
from dataclasses import replace

from membrick.config import settings, team
from membrick.config.base import disk, times
from membrick.config.base.errors import MembrickError
from membrick.config.snapshot import snapshot
from membrick.config.workspace import Workspace
from membrick.pipeline.capture import intake
from membrick.pipeline.capture.draft import Draft
from membrick.pipeline.ingest.batch import run_unqueued
from membrick.pipeline.ingest.write_access import WriteAccess, open_for_writing
from membrick.pipeline.state import database
from membrick.pipeline.state.job_lock import job_lock
from membrick.pipeline.store.in_force import ANY
from membrick.pipeline.store.reader import Where
from membrick.pipeline.team import files, stamp
from membrick.stages import layout
from membrick.stages.redact import stage

_JOB = "team"
_NOTES_AT_ONCE = 500


def refresh(workspace: Workspace, checkout: str) -> None:
    """Update the local searchable copy (mirror) of a checkout's team note files. If killed, the next run resumes."""
    workspace.create()
    disk.make_folder(team.mirrors_folder(workspace))
    mirror = team.mirror_of(workspace, checkout)
    with job_lock(workspace, _JOB):
        _remove_unused(workspace)
        files_stamp = stamp.of_files(checkout)
        if stamp.standing(mirror, files_stamp, snapshot(workspace)) == stamp.CURRENT:
            return
        if files_stamp == stamp.NO_NOTES:
            shutil.rmtree(mirror.root)
            return
        notes = files.read_folder(team.folder_in(checkout)).notes
        chosen = settings.load_for_storing(workspace).settings
        try:
            _write(mirror, notes, chosen, files_stamp)
        except (MembrickError, *database.DAMAGE_SYMPTOMS):  # nothing in it is worth saving
            shutil.rmtree(mirror.root)
            _write(mirror, notes, chosen, files_stamp)


def remove_all(workspace: Workspace) -> None:
    """Delete the stores that mirror the team notes of every checkout."""
    with job_lock(workspace, _JOB):
        if disk.has_folder(team.mirrors_folder(workspace)):
            shutil.rmtree(team.mirrors_folder(workspace))


def _remove_unused(workspace: Workspace) -> None:
    """Delete the team-note mirrors of worktrees that are gone."""
    in_use = {team.mirror_of(workspace, checkout).root for checkout in team.checkouts(workspace)}
    for mirror in team.mirrors(workspace):
        if mirror.root not in in_use:
            shutil.rmtree(mirror.root, ignore_errors=True)


def _write(mirror: Workspace, notes: list[files.Note], chosen: settings.Settings, files_stamp: int) -> None:
    """Make the store `mirror` hold exactly `notes`: delete removed notes, then add pinned ones, then the rest.

    `chosen` has the redaction settings. `files_stamp`, a fingerprint of the note files, is saved to detect changes.
    """
    disk.make_folder(mirror.root)
    mirror.create()
    stamp.discard(mirror)
    rules = chosen.redact
    fingerprint = stage.rules_fingerprint(rules.patterns, emails=rules.emails)
    with open_for_writing(mirror, thorough=True) as opened:
        # The files are in the repository already, so a rule that cannot be read does not hold them back.
        access = replace(opened, settings=chosen, broken_rule="")
        store = access.store
        kept = {note.id for note in notes} if store.scanned_with() == fingerprint else set()
        withdrawn = [row for row in store.select(Where(standing=ANY)) if row.id not in kept]
        store.delete(withdrawn)
        store.mark_scanned(fingerprint)
        missing = sorted((note for note in notes if store.get(note.id) is None), key=lambda note: not note.pinned)
        first = max(_NOTES_AT_ONCE, sum(note.pinned for note in missing))
        _store(access, missing[:first])
        stamp.record(mirror, files_stamp, rules.patterns, emails=rules.emails, is_whole=False)
        for start in range(first, len(missing), _NOTES_AT_ONCE):
            _store(access, missing[start : start + _NOTES_AT_ONCE])
        if withdrawn or missing:  # which erases what was withdrawn, and leaves one segment, the quickest to search
            access.rebuild("team notes changed")
        with suppress(MembrickError):  # a reader is still at it
            store.give_back_space()
    stamp.record(mirror, files_stamp, rules.patterns, emails=rules.emails, is_whole=True)


def _store(access: WriteAccess, notes: list[files.Note]) -> None:
    """Redact team notes and write them straight to their local store, bypassing the queue."""
    items = (intake.sanitize(_as_draft(note)) for note in notes)
    run_unqueued(access, list(filter(None, items)))


def _as_draft(note: files.Note) -> Draft:
    """Convert a team note to a `Draft`, the form that an event has before it is redacted and stored."""
    return Draft(
        layout.NOTE,
        {"text": note.text},
        {"provider": team.PROVIDER, "file": note.path},
        source=note.source,
        timestamp=times.iso(note.changed_at),
        options={"pinned": note.pinned, "details": {"author": "person"}},
    )
