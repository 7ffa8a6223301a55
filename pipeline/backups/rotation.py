"""When a backup is made, and which ones stay."""

import os
import shutil
import sqlite3
from collections.abc import Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, Protocol

from membrick.config.base import disk, times
from membrick.config.base.errors import MembrickError
from membrick.config.limits import MIB
from membrick.config.settings import Settings
from membrick.config.workspace import Workspace
from membrick.pipeline.backups import folders, kept_backups
from membrick.pipeline.backups.kept_backups import KeptBackup
from membrick.pipeline.state import flags, store_report
from membrick.pipeline.state.write_lock import WriteLock
from membrick.pipeline.store import audit, verified_copy
from membrick.pipeline.store.size import store_bytes
from membrick.pipeline.store.writer import StoreWriter
from membrick.stages.identity import short_hash
from membrick.stages.redact import messages

if TYPE_CHECKING:
    from structlog.typing import FilteringBoundLogger

_SMALL_STORE_BYTES = 8 * MIB  # its backup takes no time that a person would notice
_BYTES_PER_MILLISECOND = 20  # the average rate at which backups may write
_SHORTEST_PAUSE_MILLISECONDS = 60_000
_MOST_EARLIER_COPIES = 2
_EARLIER_COPIES_BYTES = 1024 * MIB
_MOST_LOST_STORES = 3
_DROPPED_TEXT = "expired"  # a counter: 1 from when retention drops text until the backups are free of it
_FAULTS = (OSError, sqlite3.Error, MembrickError)


class OpenStore(Protocol):
    """A workspace whose write lock is held, as `open_for_writing` gives it."""

    @property
    def workspace(self) -> Workspace:
        """Return the workspace that is open for writing."""

    @property
    def settings(self) -> Settings:
        """Return the workspace's settings."""

    @property
    def lock(self) -> WriteLock:
        """Return the workspace's write lock, which is held."""

    @property
    def store(self) -> StoreWriter:
        """Return the workspace's store, open for writing."""

    @property
    def log(self) -> "FilteringBoundLogger":
        """Return the logger that writes to the workspace's log."""


def keep_recent(access: OpenStore, *, eager: bool) -> None:
    """Make an automatic backup if one is due. A failure is not raised, only recorded for `status`.

    With `eager`, a small store skips the minimum interval between backups. A backup holding text that the retention
    limits have deleted is replaced even when automatic backups are off.
    """
    workspace = access.workspace
    if not workspace.trusted() or folders.is_scratch(workspace):
        return
    with suppress(*_FAULTS):  # even with no backup, this is how the project is listed, and found after a move
        folders.prepare_folder(workspace)
    if store_report.damage(workspace):
        return
    try:
        own = _own_backups(access)
        holds_dropped_text = bool(own and access.store.counter(_DROPPED_TEXT))
        is_wanted = access.settings.backup.automatic or holds_dropped_text
        if is_wanted and _is_due(access, own, eager or holds_dropped_text):
            add(access)
    except _FAULTS as error:
        _note_failure(access, error)


def add(access: OpenStore) -> KeptBackup:
    """Make a backup in the project's backup folder, remove those that are no longer needed, and return the new one."""
    workspace = access.workspace
    store = access.store
    kept = kept_backups.plan_backup(workspace, times.now(), store.total(), store.identity(), _version(access))
    kept_backups.remove_unfinished(workspace)
    if shutil.disk_usage(os.path.dirname(kept.path)).free < 2 * disk.size(workspace.store):
        raise MembrickError("a backup would nearly fill the disk", "Free some disk space.")
    write(access, kept.path)
    others = [other for other in kept_backups.listing(workspace) if other.path != kept.path]
    earlier = [] if access.store.counter(_DROPPED_TEXT) else _earlier_to_keep(kept, others)
    for other in {*others} - {*earlier, *_lost_stores_to_keep(access, others)}:
        disk.remove(other.path)
    access.store.set_counter(_DROPPED_TEXT, 0)
    folders.remove_orphans(kept.at)
    flags.write_report(workspace, flags.BACKUP, {})
    access.log.info("backup", memories=kept.memories)
    return kept


def write(access: OpenStore, path: str) -> None:
    """Write a verified copy of the store to `path`. If the store is damaged, record that and raise `UnsoundError`."""
    try:
        verified_copy.write(access.store, access.workspace.settings_files(), path, access.lock.beat)
    except verified_copy.UnsoundError as error:
        store_report.note_damage(access.workspace, error.why)
        raise


def note_dropped_text(store: StoreWriter) -> None:
    """Set a flag in `store` that makes the next backup replace the older ones, so that deleted text leaves them too.

    Call this before deleting text to meet the retention limits.
    """
    store.set_counter(_DROPPED_TEXT, 1)


def renew(access: OpenStore) -> None:
    """Delete the store's backups, which still hold erased memories, and make a new one if automatic backups are on."""
    replace(access, _own_backups(access), anew=access.settings.backup.automatic)


def replace(access: OpenStore, outdated: Sequence[KeptBackup], *, anew: bool = True) -> None:
    """Remove the `outdated` backups; with `anew`, first make a new backup.

    They are removed even if the new backup fails, unless the store turns out to be damaged and needs them for repair.
    """
    workspace = access.workspace
    kept_backups.remove_unfinished(workspace)
    fresh = None
    try:
        if outdated and anew and access.store.total() + access.store.total_forgotten():
            fresh = add(access).path
    except verified_copy.UnsoundError:
        return
    except _FAULTS as error:
        _note_failure(access, error)
    if outdated and not fresh and (why := audit.find_damage(workspace.store, access.lock.beat)):
        store_report.note_damage(workspace, why)
        return
    names = {os.path.basename(kept.path) for kept in outdated}  # `add` may have moved them
    for kept in kept_backups.listing(workspace):
        if os.path.basename(kept.path) in names and kept.path != fresh:
            disk.remove(kept.path)


def _own_backups(access: OpenStore) -> list[KeptBackup]:
    """Return the backups of the open database, newest first, leaving out those of the project's earlier databases."""
    return [kept for kept in kept_backups.listing(access.workspace) if kept.identity == access.store.identity()]


def _is_due(access: OpenStore, own: Sequence[KeptBackup], eager: bool) -> bool:
    """Return True if the store or settings changed since the last backup, and enough time has passed for another.

    `own` lists the store's backups, newest first. The wait grows with the store's size; `eager` skips it if small.
    """
    is_up_to_date = own[0].version == _version(access) if own else not access.store.total()
    if is_up_to_date:
        return False
    size = store_bytes(access.workspace)
    if eager and size <= _SMALL_STORE_BYTES:
        return True
    pause = min(max(size / _BYTES_PER_MILLISECOND, _SHORTEST_PAUSE_MILLISECONDS), times.DAY)
    failed_at = flags.read_report(access.workspace, flags.BACKUP).get("at", 0) * 1000
    attempts = [own[0].at if own else 0, 0 if eager else failed_at]
    return not any(0 <= times.now() - at < pause for at in attempts)


def _version(access: OpenStore) -> str:
    """Return a short hash that changes whenever the store or the settings do."""
    settings_files = sorted(access.workspace.settings_files().items())
    return short_hash(str(access.store.changes()), *(part for choice in settings_files for part in choice))[:6]


def _earlier_to_keep(latest: KeptBackup, others: Sequence[KeptBackup]) -> list[KeptBackup]:
    """Return which older backups of the same store to keep besides `latest`, within count and size limits.

    They are at least a day apart, so that many backups in quick succession do not push out yesterday's.
    """
    apart: list[KeptBackup] = []
    for kept in reversed(others):
        is_earlier = kept.identity == latest.identity and kept.at <= latest.at
        if is_earlier and (not apart or kept.at - apart[-1].at >= times.DAY):
            apart.append(kept)
    staying = apart[-_MOST_EARLIER_COPIES:]
    while sum(disk.size(kept.path) for kept in staying) > _EARLIER_COPIES_BYTES:
        del staying[0]
    return staying


def _lost_stores_to_keep(access: OpenStore, others: Sequence[KeptBackup]) -> list[KeptBackup]:
    """Return which backups of the project's earlier, lost stores to keep, since they may be the only copies left.

    Keep the latest backup of up to a few such stores, and only if it has data that the present store lacks.
    """
    last = {kept.identity: kept for kept in reversed(others) if kept.identity != access.store.identity()}
    needed = [kept for kept in last.values() if not verified_copy.is_redundant(kept.path, access.store)]
    return sorted(needed, key=lambda kept: kept.memories)[-_MOST_LOST_STORES:]


def _note_failure(access: OpenStore, error: Exception) -> None:
    """Record why a backup failed, for `status` to show. If even that cannot be written, log a warning."""
    fault = messages.describe(error)
    if isinstance(error, OSError):
        fault["remedy"] = "Run `membrick backup FILE` now and then."
    try:
        flags.write_report(access.workspace, flags.BACKUP, fault)
    except OSError:
        access.log.warning("backup_failed")
