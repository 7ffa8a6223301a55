"""When a backup is made, and which ones stay."""

import os
import shutil
import sqlite3
from collections.abc import Sequence

from membrick.config.base import disk, times
from membrick.config.base.errors import MembrickError
from membrick.config.limits import MIB
from membrick.pipeline.ingest.write_access import WriteAccess
from membrick.pipeline.state import flags, kept_backups, store_report
from membrick.pipeline.state.kept_backups import KeptBackup
from membrick.pipeline.store import backup
from membrick.stages.identity import short_hash
from membrick.stages.redact import messages

_SMALL_STORE = 8 * MIB  # its backup takes no time that a person would notice
_BYTES_PER_MILLISECOND = 20  # the average rate at which backups may write
_SHORTEST_PAUSE = 60_000
_EARLIER_COPIES = 2
_ROOM_FOR_EARLIER_COPIES = 1024 * MIB
_LOST_STORES = 3
_FAULTS = (OSError, sqlite3.Error, MembrickError)


def keep_recent(access: WriteAccess, *, eager: bool) -> None:
    """Back up if it is due; `eager` spares a small store the wait. A failure is only noted, for status to tell."""
    workspace = access.workspace
    if not access.settings.backup.automatic or not workspace.trusted() or store_report.damage(workspace):
        return
    try:
        if _is_due(access, eager):
            add(access)
    except _FAULTS as error:
        _note_failure(access, error)


def add(access: WriteAccess) -> KeptBackup:
    workspace, store = access.workspace, access.store
    kept = kept_backups.place(workspace, times.now(), store.total(), store.identity(), _version(access))
    kept_backups.remove_unfinished(workspace)
    if shutil.disk_usage(os.path.dirname(kept.path)).free < 2 * disk.size(workspace.store):
        raise MembrickError("a backup would nearly fill the disk", "Free some disk space.")
    write(access, kept.path)
    others = [other for other in kept_backups.listing(workspace) if other.path != kept.path]
    for other in {*others} - {*_earlier_to_keep(kept, others), *_lost_stores_to_keep(access, others)}:
        disk.remove(other.path)
    kept_backups.remove_orphans(kept)
    flags.write_report(workspace, flags.BACKUP, {})
    access.log.info("backup", memories=kept.memories)
    return kept


def write(access: WriteAccess, path: str) -> None:
    try:
        backup.write(access.store, access.workspace.choices(), path, access.lock.beat)
    except backup.UnsoundError as error:
        store_report.note_damage(access.workspace, error.why)
        raise


def replace(access: WriteAccess, outdated: Sequence[KeptBackup]) -> None:
    """They go even if no new one can be written, unless the store turns out to be damaged and needs them."""
    kept_backups.remove_unfinished(access.workspace)
    fresh = None
    try:
        fresh = add(access).path if outdated and access.store.total() + access.store.total_forgotten() else None
    except backup.UnsoundError:
        return
    except _FAULTS as error:
        _note_failure(access, error)
    for kept in outdated:
        if kept.path != fresh:
            disk.remove(kept.path)


def _is_due(access: WriteAccess, eager: bool) -> bool:
    own = [kept for kept in kept_backups.listing(access.workspace) if kept.identity == access.store.identity()]
    is_up_to_date = own[0].version == _version(access) if own else not access.store.total()
    if is_up_to_date:
        return False
    size = disk.size(access.workspace.store) + disk.size(f"{access.workspace.store}-wal")
    if eager and size <= _SMALL_STORE:
        return True
    pause = min(max(size / _BYTES_PER_MILLISECOND, _SHORTEST_PAUSE), times.DAY)
    failed_at = flags.read_report(access.workspace, flags.BACKUP).get("at", 0) * 1000
    attempts = [own[0].at if own else 0, 0 if eager else failed_at]
    return not any(0 <= times.now() - at < pause for at in attempts)


def _version(access: WriteAccess) -> str:
    choices = sorted(access.workspace.choices().items())
    return short_hash(str(access.store.changes()), *(part for choice in choices for part in choice))[:6]


def _earlier_to_keep(latest: KeptBackup, others: Sequence[KeptBackup]) -> list[KeptBackup]:
    """A day or more apart, so that a burst of backups does not push out yesterday's."""
    apart: list[KeptBackup] = []
    for kept in reversed(others):
        is_earlier = kept.identity == latest.identity and kept.at <= latest.at
        if is_earlier and (not apart or kept.at - apart[-1].at >= times.DAY):
            apart.append(kept)
    staying = apart[-_EARLIER_COPIES:]
    while sum(disk.size(kept.path) for kept in staying) > _ROOM_FOR_EARLIER_COPIES:
        del staying[0]
    return staying


def _lost_stores_to_keep(access: WriteAccess, others: Sequence[KeptBackup]) -> list[KeptBackup]:
    """The last backup of a store that was here before this one may be all that is left of it."""
    last = {kept.identity: kept for kept in reversed(others) if kept.identity != access.store.identity()}
    needed = [kept for kept in last.values() if not backup.is_covered(kept.path, access.store)]
    return sorted(needed, key=lambda kept: kept.memories)[-_LOST_STORES:]


def _note_failure(access: WriteAccess, error: Exception) -> None:
    fault = messages.describe(error)
    if isinstance(error, OSError):
        fault["remedy"] = "Run `membrick backup FILE` now and then."
    try:
        flags.write_report(access.workspace, flags.BACKUP, fault)
    except OSError:
        access.log.warning("backup_failed")
