"""All of a person's projects: listing them, searching them, and erasing one."""

import os
import shutil
import sqlite3
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from membrick.config import scopes, team
from membrick.config.base import disk, gitdir
from membrick.config.base.errors import InputError, MembrickError
from membrick.config.workspace import Workspace
from membrick.pipeline.backups import projects as registry
from membrick.pipeline.checkout import survey
from membrick.pipeline.service.results import Hit, as_datetime, as_iso
from membrick.pipeline.service.sync import syncing, written_files
from membrick.pipeline.state import worker_lock
from membrick.pipeline.state.job_lock import job_lock
from membrick.pipeline.state.write_lock import write_lock
from membrick.pipeline.store.size import memory_bytes, memory_count

_PATIENCE_SECONDS = 60
_WORKER_EXIT_SECONDS = 15
_POLL_SECONDS = 0.02
_UNREADABLE = (OSError, MembrickError, sqlite3.Error, UnicodeError)


@dataclass(frozen=True, kw_only=True)
class ProjectSummary:
    """One project's entry in the list of all projects. `exists` says whether its folder is still there.

    Where no memory can be read there, `memories` is the latest backup's count. `bytes` counts the memory and its
    backups.
    """

    root: str
    memories: int
    bytes: int
    exists: bool
    has_memory: bool
    backups: int
    last_used: datetime | None

    def as_json(self) -> dict[str, Any]:
        """Return the summary's fields as a JSON object, with the time in ISO 8601."""
        return vars(self) | {"last_used": self.last_used and as_iso(self.last_used)}


@dataclass(frozen=True, kw_only=True)
class AllProjectsSearch:
    """The result of searching every project. Each hit has its project in `provenance["project_root"]`.

    `problems` has a line for each project that could not be searched.
    """

    hits: list[Hit]
    problems: list[str]


def listing(current: Workspace) -> list[ProjectSummary]:
    """Return a summary of each project with a memory or a backup, the last used first.

    The `current` project is included even if it has not been registered yet.
    """
    known = {project.root: project for project in registry.known()}
    if scopes.name_of(current.root) == scopes.PROJECT:
        known.setdefault(current.root, registry.KnownProject(current.root, (), 0, is_there=True))
    summaries = [summary for summary in map(_summary, known.values()) if summary.has_memory or summary.backups]
    return sorted(summaries, key=lambda summary: summary.last_used or as_datetime(0), reverse=True)


def _summary(project: registry.KnownProject) -> ProjectSummary:
    """Return a project's summary, with the figures of its latest backup where its memory cannot be read."""
    workspace = Workspace(project.root)
    latest = project.backups[0] if project.backups else None
    memories = latest.memories if latest else 0
    used_at = latest.at if latest else 0
    size = project.backup_bytes
    has_memory = False
    with suppress(*_UNREADABLE):
        if has_memory := workspace.has_data():
            size += memory_bytes(workspace)
            used_at = _last_use(workspace)
            memories = memory_count(workspace, timeout=1)
    return ProjectSummary(
        root=project.root,
        memories=memories,
        bytes=size,
        exists=os.path.isdir(project.root),
        has_memory=has_memory,
        backups=len(project.backups),
        last_used=as_datetime(used_at) if used_at else None,
    )


def _last_use(workspace: Workspace) -> int:
    """Return when something was last queued, stored or given to a session, in milliseconds since 1970, or 0."""
    paths = filter(os.path.exists, [workspace.inbox, workspace.store, workspace.sessions])
    return max((os.stat(path).st_mtime_ns // 1_000_000 for path in paths), default=0)


def search_all(current: Workspace, search: Callable[[str], list[Hit]], limit: int) -> AllProjectsSearch:
    """Call `search` with each project's root, and return the best `limit` hits and the projects that failed.

    A score only ranks the hits of one store, so hits with more of the query's words come first.
    """
    others = [project.root for project in listing(current) if project.has_memory]
    hits: dict[tuple[str, str], Hit] = {}
    problems = []
    for root in dict.fromkeys([current.root, *others]):
        try:
            hits |= {(hit.provenance["project_root"], hit.id): hit for hit in search(root)}
        except InputError:
            raise
        except MembrickError as error:
            problems.append(f"{root} was not searched: {error}")
    ranked = sorted(hits.values(), key=lambda hit: (len(hit.matches), hit.score), reverse=True)
    return AllProjectsSearch(hits=ranked[:limit], problems=problems)


def copies(root: str) -> list[str]:
    """Return the paths of a project's data folder, sync files and backups, which `erase` would remove.

    Raise `InputError` if Membrick has nothing of a project at `root`.
    """
    workspace = Workspace(root)
    known = next((project for project in registry.known() if project.root == workspace.root), None)
    synced = written_files.existing(workspace)
    if not (known or synced or os.path.lexists(workspace.folder)):
        raise InputError(f"there is no memory or backup of {workspace.root}", "`membrick projects` lists the paths.")
    own = [workspace.folder] if disk.has_folder(workspace.folder) else []
    return [*own, *synced, *(kept.path for kept in (known.backups if known else ()))]


def erase(root: str) -> list[str]:
    """Erase a project's memory, settings and backups, and its file in a sync folder. Return their paths."""
    workspace = Workspace(root)
    paths = copies(root)
    with _holding_all_locks(workspace):
        written_files.erase(workspace)
        registry.erase_copies(workspace.root)
        team.switch(workspace, on=False)
        _remove_surveys(workspace)
        if disk.has_folder(workspace.folder):
            shutil.rmtree(workspace.folder)
    return paths


def _remove_surveys(workspace: Workspace) -> None:
    """Remove Membrick's cache of git state (the survey file) from the git folder of each of the project's worktrees."""
    for top in filter(None, map(gitdir.enclosing_checkout, team.checkouts(workspace))):
        disk.remove(survey.path(top))


@contextmanager
def _holding_all_locks(workspace: Workspace) -> Iterator[None]:
    """Hold the worker, sync and write locks during the block, so that nothing makes another copy of the memory.

    A supervised worker does not give up the worker lock; it releases the lock once the data folder is gone.
    """
    with ExitStack() as stack:
        if workspace.exists():
            if (fd := _lock_out_workers(workspace)) is not None:
                stack.callback(os.close, fd)
            stack.enter_context(job_lock(workspace, syncing.JOB))
            stack.enter_context(write_lock(workspace, _PATIENCE_SECONDS))
        yield


def _lock_out_workers(workspace: Workspace) -> int | None:
    """Take the worker lock once an on-demand worker has left, and return its descriptor; None if a worker stays.

    A worker that is still starting, or is in the middle of a batch, would write into the folder as it is removed.
    """
    deadline = time.monotonic() + _WORKER_EXIT_SECONDS
    while (fd := worker_lock.take(workspace) or worker_lock.take_over(workspace)) is None:
        if (worker_lock.holder(workspace) or {}).get("mode") == "supervised" or time.monotonic() > deadline:
            break
        time.sleep(_POLL_SECONDS)
    return fd
