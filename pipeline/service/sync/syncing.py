"""One sync: take in what the other machines have written, then write this machine's file."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from membrick.config import scopes
from membrick.config.base import times
from membrick.config.base.errors import InputError, MembrickError
from membrick.config.user import notes_workspace
from membrick.config.workspace import Workspace
from membrick.pipeline.queue import inbox, ledger_view
from membrick.pipeline.service import reading
from membrick.pipeline.service.errors import as_membrick_errors
from membrick.pipeline.service.sync import folder, joining, receiving, sending, taken, written_files
from membrick.pipeline.service.sync.report import SyncReport, SyncStatus, status_of
from membrick.pipeline.state import store_report, sync_link
from membrick.pipeline.state.job_lock import job_lock
from membrick.pipeline.state.sync_link import Link
from membrick.pipeline.store import exchange
from membrick.stages.redact import messages

JOB = "sync"


def sync(
    project: Workspace, path: str | None, *, user: bool = False, tools: bool | None = None, force: bool = False
) -> SyncReport:
    """Exchange memories with other machines through the folder at `path`, or else through the remembered folder.

    `path` is remembered. `user` syncs the person's own notes, `tools` sets whether tool calls are sent (None keeps the
    setting), and `force` joins a folder that seems to hold another project.
    """
    workspace = _workspace_to_sync(project, user=user)
    if path is None and sync_link.active(workspace) is None:
        raise InputError("no sync folder is set", f"Give one: `membrick sync DIR{' --user' * user}`.")
    if user:
        os.makedirs(workspace.root, 0o700, exist_ok=True)
    workspace.create()
    workspace.require_trust()
    with job_lock(workspace, JOB):
        link = sync_link.active(workspace)
        if path is not None and (link is None or link.folder != path or force):
            link = joining.join(workspace, path, sync_link.read(workspace), force=force)
        if link is None:
            raise InputError("syncing was stopped just now", "Give the folder again.")
        if tools not in (None, link.tools):
            link.tools = bool(tools)
            link.progress = []
        with _recording_outcome(workspace, link):
            return _exchange(workspace, link)


def stop(project: Workspace, *, user: bool = False) -> str | None:
    """Stop sharing memories with other machines: the project's, or with `user` the user's notes for all projects.

    Return the path of this machine's file in the shared folder, which is kept; None if sync was off.
    """
    workspace = _workspace_to_sync(project, user=user)
    if sync_link.active(workspace) is None:
        return None
    with job_lock(workspace, JOB):
        if link := sync_link.read(workspace):
            link.stopped = True
            sync_link.write(workspace, link)
    return folder.own_path(link) if link else None


def status(project: Workspace, *, user: bool = False) -> SyncStatus:
    """Return the sync folder and how the last sync went: the project's, or with `user` the person's notes'."""
    workspace = notes_workspace() if user else project
    return status_of(sync_link.active(workspace) if workspace else None)


def sync_all(project: Workspace) -> None:
    """Merge the project's memories and the user's notes with other machines, each only if it has a sync folder.

    A failure is not raised, but recorded for `status` to report.
    """
    for scope in scopes.scopes_of(project):
        if sync_link.active(scope.workspace):
            with suppress(MembrickError), as_membrick_errors():
                sync(scope.workspace, None)


def _workspace_to_sync(project: Workspace, *, user: bool) -> Workspace:
    """Return the project, or with `user` the workspace of the person's notes. Raise if that needs a missing HOME."""
    if (workspace := notes_workspace() if user else project) is None:
        raise InputError("notes for all projects are kept in the home folder, and HOME is not set", "Set it.")
    return workspace


@contextmanager
def _recording_outcome(workspace: Workspace, link: Link) -> Iterator[None]:
    """Save `link` (the sync state) when the block ends, with the current time or the error that the block raised."""
    try:
        yield
    except Exception as error:
        link.error = messages.error_line(error)
        with suppress(OSError):
            sync_link.write(workspace, link)
        raise
    link.error = ""
    link.synced_at = times.now()
    sync_link.write(workspace, link)


def _exchange(workspace: Workspace, link: Link) -> SyncReport:
    """Merge other machines' changed files into the store, then rewrite this machine's file if the store has changed.

    Return a report. `link`, the sync state, is updated but not saved.
    """
    joining.require_folder(link.folder)
    joining.name_writer(workspace, link)
    _store_what_is_queued(workspace)
    report = SyncReport(link.folder)
    if _has_gone_back(_change_counters(workspace), link.progress):
        link.merged = {}
        taken.clear(workspace)
    found = folder.stamps(link)
    own = folder.own_name(link)
    if own not in found or found[own] != link.merged.get(own):
        link.written = ""
    changed = [name for name, stamp in found.items() if link.merged.get(name) != stamp]
    done = receiving.receive(workspace, link, changed, report)
    if own in changed and own not in done:
        raise MembrickError(f"this machine's file is left as it is: {report.problems[-1]}", "Mend that, or delete it.")
    link.merged = {name: stamp for name, stamp in found.items() if name in done or name not in changed}
    if not link.written or _change_counters(workspace) != link.progress:
        written_files.note(workspace, folder.own_path(link))
        report.sent = sending.send(workspace, link)
    folder.remove_copies(link, link.merged)
    if report.sent:
        link.merged[own] = folder.stamps(link).get(own, [])
    report.machines = folder.count_others(link, found)
    link.problems = report.problems
    return report


def _store_what_is_queued(workspace: Workspace) -> None:
    """Store all queued events. Raise if the store is damaged, since its sync file may be the better copy."""
    reading.migrate(workspace)
    if inbox.waiting(workspace) or ledger_view.read(workspace).pending:
        from membrick.pipeline.ingest.drain import drain

        drain(workspace)
    if why := store_report.damage(workspace):
        raise MembrickError(f"nothing is synced while the store is damaged ({why})", "Run `membrick repair`.")


def _change_counters(workspace: Workspace) -> list[int]:
    """Return the store's identity and the two counters that grow as it changes; empty if there is no store."""
    with reading.open_store(workspace) as store:
        return exchange.progress(store) if store else []


def _has_gone_back(now: list[int], before: list[int]) -> bool:
    """Return whether the store was replaced or rolled back, and so may lack what was merged before.

    Each argument has a store's identity and then its change counters, or is empty for no store.
    """
    if not (now and before):
        return now != before
    return now[0] != before[0] or now[1] < before[1]
