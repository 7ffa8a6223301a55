"""`repair`: salvaging all that can be read, and filling the gaps from backups.

Nothing is deleted before the new store is in place, so it can be killed at any point and run again.
"""

import os
import shutil
import sqlite3
from collections.abc import Callable, Sequence
from contextlib import ExitStack, closing, suppress
from dataclasses import dataclass
from datetime import UTC, datetime

from membrick.config.base import disk
from membrick.config.base.errors import InputError, MembrickError
from membrick.config.workspace import Workspace
from membrick.pipeline.backups import kept_backups, rotation
from membrick.pipeline.ingest.drain import drain
from membrick.pipeline.ingest.write_access import PATIENCE_SECONDS, had_memories, open_for_writing
from membrick.pipeline.queue import rescue
from membrick.pipeline.service.erasing.erasure import damaged_copy_path, repair_scratch_path
from membrick.pipeline.service.health import checks, losses
from membrick.pipeline.state import database, pages, store_report
from membrick.pipeline.state.write_lock import write_lock
from membrick.pipeline.store import rebuild, verified_copy
from membrick.pipeline.store.salvage import RecoveredFile
from membrick.pipeline.store.size import memory_count


@dataclass(frozen=True, kw_only=True)
class RepairReport:
    """What a repair found and saved.

    `before` counts the memories that were still whole here, `restored` those from backups, and `after` both. `lost`
    counts those known to be gone, and `lost_ids` names those that it can. `doubtful` have their text, but a label may
    be wrong. `unknown_loss` says that a store is gone with no trace of how much it held.
    """

    faults: tuple[str, ...] = ()
    before: int = 0
    restored: int = 0
    after: int = 0
    lost: int = 0
    lost_ids: tuple[str, ...] = ()
    doubtful: tuple[str, ...] = ()
    unknown_loss: bool = False
    settings_restored: tuple[str, ...] = ()
    backup_at: datetime | None = None

    @property
    def complete(self) -> bool:
        """Return whether the repair saved everything: no memory is lost, doubtful or unaccounted for."""
        return not (self.lost or self.doubtful or self.unknown_loss)


def diagnose(workspace: Workspace) -> list[str]:
    """Return a line for each fault that `repair` would mend, here or in the person's notes. It reads both stores."""
    notes = losses.user_notes_workspace(workspace)
    return _diagnose_scope(workspace) + (_diagnose_scope(notes) if notes else [])


def repair(workspace: Workspace, file: str | None) -> RepairReport:
    """Mend the queue and the store, fill the store's gaps from the backups and the backup `file`, and report.

    The person's own notes are mended too, and count in the report only if they needed it.
    """
    if file is not None:
        _require_backup(file)
    report = _repair_scope(workspace, file)
    notes = losses.user_notes_workspace(workspace)
    return _combined(report, _repair_scope(notes, None)) if notes and _diagnose_scope(notes) else report


def _combined(first: RepairReport, second: RepairReport) -> RepairReport:
    """Return one report that adds up the counts and lists of two repairs."""
    added_up = ("faults", "before", "restored", "after", "lost", "lost_ids", "doubtful", "settings_restored")
    return RepairReport(
        **{name: getattr(first, name) + getattr(second, name) for name in added_up},
        unknown_loss=first.unknown_loss or second.unknown_loss,
        backup_at=first.backup_at or second.backup_at,
    )


def _diagnose_scope(workspace: Workspace) -> list[str]:
    """Return a line for each fault in one workspace's store and queue, reading all of the store."""
    if not workspace.open():
        return [loss.cause for loss in losses.known(workspace)]
    with write_lock(workspace, PATIENCE_SECONDS) as lock:
        return _store_faults(workspace, lock.beat) + rescue.faults(workspace)


def _repair_scope(workspace: Workspace, file: str | None) -> RepairReport:
    """Mend one workspace's queue, rebuild its store if that has faults or a backup `file` is given, and report.

    Afterwards the backups that went into the new store are replaced, and the queue is drained.
    """
    if not (workspace.open() or file or kept_backups.listing(workspace)):
        return RepairReport()
    workspace.create()
    if losses.backups_of_earlier_stores(workspace):
        with suppress(MembrickError):
            drain(workspace)  # so that their tombstones also reach what is queued
    with write_lock(workspace, PATIENCE_SECONDS) as lock:
        queue_faults = rescue.faults(workspace)
        store_faults = _store_faults(workspace, lock.beat)
        if queue_faults:
            rescue.requeue(workspace)
        if store_faults or file:
            merged_backups = kept_backups.listing(workspace)
            report = _rebuild(workspace, merged_backups, file, (*store_faults, *queue_faults), lock.beat)
        else:
            merged_backups = []
            count = memory_count(workspace)
            report = RepairReport(faults=tuple(queue_faults), before=count, after=count)
    with open_for_writing(workspace, thorough=True) as access:
        rotation.replace(access, merged_backups)
    drain(workspace, thorough=True, backup=True)
    return report


def _store_faults(workspace: Workspace, heartbeat: Callable[[], None]) -> list[str]:
    """Read all of the store, and return a line for each fault. `heartbeat` keeps the caller's write lock alive."""
    checks.examine_store(workspace, heartbeat)
    return [loss.cause for loss in losses.known(workspace)] or _tombstones_left_behind(workspace)


def _tombstones_left_behind(workspace: Workspace) -> list[str]:
    """Return a fault message for each backup of a store that the present store has replaced.

    Even a backup with no memories matters, because it has the tombstones (records of what was forgotten).
    """
    earlier = losses.backups_of_earlier_stores(workspace)
    return [f"an earlier store is gone, and only its backup knows what was forgotten: {kept.path}" for kept in earlier]


def _require_backup(file: str) -> None:
    """Raise `InputError` unless `file` is a backup, or a damaged store in which memories can still be found."""
    if not os.path.isfile(file):
        raise InputError(f"{file} is not a file", "Check the path.")
    if not verified_copy.is_a_backup(file):
        with closing(RecoveredFile(file)) as recovered:
            if not recovered.ids():
                raise InputError(f"{file} is no backup of a store", "For an export, use `membrick import`.")


def _rebuild(
    workspace: Workspace,
    kept: Sequence[kept_backups.KeptBackup],
    file: str | None,
    faults: tuple[str, ...],
    heartbeat: Callable[[], None],
) -> RepairReport:
    """Build a new store from all that is readable in the old one and the backups, put it in place, and report.

    `file` is a further backup, `faults` go into the report, and `heartbeat` keeps the write lock alive.
    """
    live = [workspace.store] if database.is_there(workspace.store) else []
    with suppress(sqlite3.Error, UnicodeDecodeError), closing(database.connect(workspace.store, timeout=10)) as store:
        store.execute("PRAGMA wal_checkpoint(TRUNCATE)")  # a kill as the two files are moved could part them
    own = [*live, *store_report.stores_set_aside(workspace)]
    copies = [*(each.path for each in kept if _may_fill_gaps(workspace, each)), *([file] if file else [])]
    # Only a store that vanished took its settings along. Otherwise a file that is missing was deleted on purpose.
    settings_from = file or next((each.path for each in losses.backups_of_lost_stores(workspace)), None)
    earlier_stores = {*own[len(live) :], *(each.path for each in losses.backups_of_earlier_stores(workspace))}
    scratch = _empty_scratch(workspace)
    with ExitStack() as stack:
        stack.callback(shutil.rmtree, scratch.root, ignore_errors=True)
        sources = [stack.enter_context(closing(RecoveredFile(path, heartbeat))) for path in (*own, *copies)]
        merged = rebuild.merge(sources, earlier_stores)
        rebuild.build(scratch, merged, sources, heartbeat)
        settings_files = next((source.settings_files for source in sources if source.path == settings_from), {})
        restored = sum(found.recovered.path not in own for found in merged.memories.values())
        lost = _count_lost(workspace, merged, sources, has_live=bool(live))
        report = RepairReport(
            faults=faults,
            before=len(merged.memories) - restored,
            restored=restored,
            after=len(merged.memories),
            lost=lost,
            lost_ids=tuple(sorted(merged.lost)),
            doubtful=tuple(memory for memory, found in merged.memories.items() if found.doubtful),
            unknown_loss=not copies and not lost and _is_cut_and_uncounted(workspace),
            settings_restored=tuple(workspace.restore_settings_files(settings_files)),
            backup_at=datetime.fromtimestamp(kept[0].at / 1000, UTC) if kept and restored and not file else None,
        )
        _swap_in_store(workspace, scratch, keep_remains=not report.complete)
    store_report.note(workspace, report.after)
    store_report.clear_damage(workspace)
    return report


def _may_fill_gaps(workspace: Workspace, kept: kept_backups.KeptBackup) -> bool:
    """Return True if repair should use this backup: the store is damaged, or the backup is of an earlier store.

    A healthy store's own backups are not used, since any memory that it lacks was deleted on purpose.
    """
    return bool(store_report.damage(workspace)) or kept in losses.backups_of_earlier_stores(workspace)


def _count_lost(
    workspace: Workspace, merged: rebuild.Merged, sources: Sequence[RecoveredFile], *, has_live: bool
) -> int:
    """Return how many memories a repair could not recover, as the highest of three estimates.

    These come from the ids seen but not recovered, the recorded memory counts, and the fullest source file.
    `has_live` is True if the first of the `sources` is the present store.
    """
    held, set_aside = store_report.read(workspace) or (0, 0)
    in_live = merged.readable[0] if has_live else set()
    in_others = set[str]().union(*merged.readable[has_live:])
    accounted_for = len(merged.memories) + len(merged.forgotten)
    in_one_source = max((source.least_held() for source in sources), default=0)
    from_stores = max(0, held - len(in_live | merged.memories.keys())) + max(0, set_aside - len(in_others))
    return max(len(merged.lost), from_stores, in_one_source - accounted_for)


def _is_cut_and_uncounted(workspace: Workspace) -> bool:
    """Return True if a store file is truncated and its memory count is unknown, as the first release recorded none."""
    counted = store_report.read(workspace)
    uncounted = [] if counted and counted.set_aside else store_report.stores_set_aside(workspace)
    if counted is None and had_memories(workspace):
        uncounted.append(workspace.store)
    return any(map(pages.is_cut, uncounted))


def _empty_scratch(workspace: Workspace) -> Workspace:
    """Create and return an empty workspace in which to build the new store, removing any earlier one."""
    shutil.rmtree(repair_scratch_path(workspace), ignore_errors=True)
    disk.make_folder(repair_scratch_path(workspace))
    scratch = Workspace(repair_scratch_path(workspace))
    scratch.create()
    return scratch


def _swap_in_store(workspace: Workspace, scratch: Workspace, *, keep_remains: bool) -> None:
    """Replace the workspace's store with the one built in `scratch`, and remove the damaged files.

    `keep_remains` keeps the largest damaged file for other recovery tools, until the next `forget` or data loss.
    """
    database.set_aside(workspace.store)
    os.rename(scratch.store, workspace.store)
    disk.sync_folder(workspace.memory)
    damaged = store_report.stores_set_aside(workspace)
    if keep_remains and damaged:
        os.rename(max(damaged, key=disk.size), damaged_copy_path(workspace))
    for path in damaged:
        database.remove(path)
