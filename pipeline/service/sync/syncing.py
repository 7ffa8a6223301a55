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
from membrick.pipeline.service.errors import translated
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
    """Syncs through the folder at `path`, which is remembered, or else through the remembered one."""
    workspace = _chosen(project, user=user)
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
        with _recorded(workspace, link):
            return _exchange(workspace, link)


def stop(project: Workspace, *, user: bool = False) -> str | None:
    """Ends syncing. Returns the path of this machine's file, which stays; None if nothing was synced."""
    workspace = _chosen(project, user=user)
    if sync_link.active(workspace) is None:
        return None
    with job_lock(workspace, JOB):
        if link := sync_link.read(workspace):
            link.stopped = True
            sync_link.write(workspace, link)
    return folder.own_path(link) if link else None


def status(project: Workspace, *, user: bool = False) -> SyncStatus:
    workspace = notes_workspace() if user else project
    return status_of(sync_link.active(workspace) if workspace else None)


def sync_all(project: Workspace) -> None:
    """Syncs each scope that has a folder. A failure is only recorded, for `status` to tell."""
    for scope in scopes.scopes_of(project):
        if sync_link.active(scope.workspace):
            with suppress(MembrickError), translated():
                sync(scope.workspace, None)


def _chosen(project: Workspace, *, user: bool) -> Workspace:
    if (workspace := notes_workspace() if user else project) is None:
        raise InputError("notes for all projects are kept in the home folder, and HOME is not set", "Set it.")
    return workspace


@contextmanager
def _recorded(workspace: Workspace, link: Link) -> Iterator[None]:
    """Saves the link after a sync, with its time or with why it failed."""
    try:
        yield
    except Exception as error:
        link.error = messages.one_line(error)
        with suppress(OSError):
            sync_link.write(workspace, link)
        raise
    link.error = ""
    link.synced_at = times.now()
    sync_link.write(workspace, link)


def _exchange(workspace: Workspace, link: Link) -> SyncReport:
    joining.require_folder(link.folder)
    joining.name_writer(workspace, link)
    _store_what_is_queued(workspace)
    report = SyncReport(link.folder)
    if _has_gone_back(_progress(workspace), link.progress):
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
    if not link.written or _progress(workspace) != link.progress:
        written_files.note(workspace, folder.own_path(link))
        report.sent = sending.send(workspace, link)
    folder.remove_copies(link, link.merged)
    if report.sent:
        link.merged[own] = folder.stamps(link).get(own, [])
    report.machines = folder.count_others(link, found)
    link.problems = report.problems
    return report


def _store_what_is_queued(workspace: Workspace) -> None:
    """Drains the queue, and raises if the store is damaged: its file in the folder may be the better copy."""
    reading.migrate(workspace)
    if inbox.waiting(workspace) or ledger_view.read(workspace).pending:
        from membrick.pipeline.ingest.drain import drain

        drain(workspace)
    if why := store_report.damage(workspace):
        raise MembrickError(f"nothing is synced while the store is damaged ({why})", "Run `membrick repair`.")


def _progress(workspace: Workspace) -> list[int]:
    with reading.stored(workspace) as store:
        return exchange.progress(store) if store else []


def _has_gone_back(now: list[int], before: list[int]) -> bool:
    """Whether the store is another one, or an earlier state of it, and so may lack what was merged before."""
    if not (now and before):
        return now != before
    return now[0] != before[0] or now[1] < before[1]
