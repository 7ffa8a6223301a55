"""The write lock held, with the ledger, the store and the index open and fit for use."""

import os
import sqlite3
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import dataclass
from typing import TYPE_CHECKING

from membrick.config import settings
from membrick.config.base import disk
from membrick.config.base.errors import BrokenRuleError, MembrickError
from membrick.config.workspace import Workspace
from membrick.pipeline.backups import kept_backups
from membrick.pipeline.derived import upkeep
from membrick.pipeline.index import health as index_health
from membrick.pipeline.index.writer import IndexWriter
from membrick.pipeline.queue import ledger_view
from membrick.pipeline.queue.ledger import Ledger
from membrick.pipeline.state import database, flags, store_report
from membrick.pipeline.state.log import logger
from membrick.pipeline.state.write_lock import WriteLock, write_lock
from membrick.pipeline.store.writer import StoreWriter
from membrick.stages import index
from membrick.stages.redact import stage

if TYPE_CHECKING:
    from structlog.typing import FilteringBoundLogger

PATIENCE_SECONDS = 60


@dataclass(frozen=True)
class WriteAccess:
    """All that a writer needs while it holds the write lock: the open ledger, store and index, settings and log.

    `broken_rule` says what is wrong with a privacy rule in the settings, and is "" if all can be read.
    """

    workspace: Workspace
    settings: settings.Settings
    lock: WriteLock
    ledger: Ledger
    store: StoreWriter
    index: IndexWriter
    log: "FilteringBoundLogger"
    broken_rule: str

    def require_rules(self) -> None:
        """Raise `BrokenRuleError` if a privacy rule in the settings cannot be read, so that nothing is stored."""
        if self.broken_rule:
            raise BrokenRuleError(self.broken_rule)

    def publish(self) -> None:
        """Bring the checksums, the search index and the derived tables up to date with the store."""
        self.store.update_checksums()
        if self.store.needs_rebuild():
            self._refresh_derived()  # first, since a rebuild records that erased text has gone
            self.rebuild("erased text or a changed store")
        index.publish(self.store, self.index, meanwhile=self._refresh_derived)
        self.lock.beat()

    def work_ahead(self) -> None:
        """Do most of the work of `publish`, short of committing the search index."""
        self.store.update_checksums()
        index.stage(self.store, self.index, after=self.index.last_staged())
        self._refresh_derived(tidy=False)
        self.lock.beat()

    def _refresh_derived(self, *, tidy: bool = True) -> None:
        """Update the look-up tables that are computed from captures. If that hits corrupt data, rebuild them."""
        try:
            upkeep.refresh(self.workspace, self.store, tidy=tidy)
        except database.DAMAGE_SYMPTOMS as error:
            if database.is_about_the_machine(error):
                raise
            upkeep.discard(self.store)  # the damage may be in there alone
            upkeep.refresh(self.workspace, self.store, tidy=tidy)

    def rebuild(self, why: str) -> int:
        """Build the search index anew from the store, and return how many documents it has. `why` is logged."""
        self.store.ask_for_rebuild()  # so that a crash on the way leads back here
        documents = self.index.rebuild(self.store.visible_chunks(), self.lock.beat)
        self.store.mark_rebuilt(documents)
        if not kept_backups.listing(self.workspace):  # the only other place for text that has gone
            self.store.mark_scrubbed()
        self.log.info("index_rebuilt", why=why, documents=documents)
        return documents


@contextmanager
def open_for_writing(
    workspace: Workspace, *, patience: float = PATIENCE_SECONDS, thorough: bool = False
) -> Iterator[WriteAccess]:
    """Take the write lock, and yield a `WriteAccess` with the queue's ledger, the store and the index open.

    Raises `BusyError` if the lock's holder shows no progress for `patience` seconds. `thorough` verifies the whole
    index. A damaged ledger or store is renamed (`SetAsideError`), so that the next writer starts afresh.
    """
    workspace.set_aside_gits_files()
    if not workspace.exists():
        raise MembrickError(f"{workspace.folder} is gone or incomplete", "Run `membrick enable` to set it up again.")
    with write_lock(workspace, patience) as lock:
        log = logger(workspace)
        try:
            with ExitStack() as stack:
                stack.callback(_chown_library_files, workspace)
                store = stack.enter_context(closing(StoreWriter(workspace, lambda: had_memories(workspace))))
                if disk.has_file(workspace.ledger) and not disk.size(workspace.ledger) and store.text_bytes():
                    raise database.DamagedError(workspace.ledger, "it is empty, but the store shows that it was not")
                ledger = stack.enter_context(closing(Ledger(workspace)))
                writer = stack.enter_context(closing(IndexWriter(workspace)))
                loaded = settings.load_for_storing(workspace)
                access = WriteAccess(workspace, loaded.settings, lock, ledger, store, writer, log, loaded.broken_rule)
                _note_rules_of_a_new_store(access)
                _mend_index(access, thorough or flags.requested(workspace, flags.CHECK_INDEX))
                yield access
                store_report.note(workspace, store.total())
        except (database.DamagedError, *database.DAMAGE_SYMPTOMS) as error:
            if (path := _damaged_file(workspace, error)) is None:
                raise_if_store_is_damaged(workspace, error)
                raise
            aside = database.set_aside(path)
            if path == workspace.store:
                store_report.note_set_aside(workspace)
            log.error("set_aside", file=aside)
            raise SetAsideError(aside) from None


def had_memories(workspace: Workspace) -> bool:
    """Return True if files outside the store show that it held memories, so that a lost store can be noticed.

    The first release saved no count of memories, so the fallback is the queue's ledger and the search index.
    """
    if known := store_report.read(workspace):
        return known.held > 0
    with suppress(MembrickError, sqlite3.Error):
        if ledger_view.read(workspace).totals.events:
            return True
    return index_health.documents(workspace) > 0


def raise_if_store_is_damaged(workspace: Workspace, error: BaseException) -> None:
    """Check the store after an error that may be a symptom of damage, and raise `DamagedRowError` if it is damaged.

    `error` is one of the `database.DAMAGE_SYMPTOMS`. Damage that is found is also recorded.
    """
    if database.is_about_the_machine(error) or isinstance(error, UnicodeEncodeError):
        return
    if database.is_there(workspace.store) and (
        why := store_report.damage(workspace) or upkeep.find_damage(workspace.store)
    ):
        store_report.note_damage(workspace, why)
        raise database.DamagedRowError(why) from None


class SetAsideError(MembrickError):
    """A damaged ledger or store was renamed out of the way, so the next attempt starts with a fresh file."""

    def __init__(self, aside: str) -> None:
        super().__init__(f"a damaged file was set aside as {aside}", "Run `membrick repair`, then this again.")


def _chown_library_files(workspace: Workspace) -> None:
    """When running as root, chown the files that SQLite and tantivy created to the workspace's owner."""
    if os.geteuid() == 0:
        for folder, _, names in os.walk(workspace.memory):
            for path in (folder, *(f"{folder}/{name}" for name in names)):
                disk.chown_to_folder_owner(path)


def _note_rules_of_a_new_store(access: WriteAccess) -> None:
    """If the store is empty, record the current redaction rules as applied to it, so that it needs no `rescan`."""
    rules = access.settings.redact
    store = access.store
    if not store.is_empty():
        return
    if store.scanned_with() != (today := stage.rules_fingerprint(rules.patterns, emails=rules.emails)):
        store.mark_scanned(today)


def _mend_index(access: WriteAccess, thorough: bool) -> None:
    """Rebuild the search index if it is unusable, and bring it up to date. `thorough` also verifies its checksums."""
    flaw = index_health.flaw(access.workspace, access.store.documents_expected(), thorough=thorough)
    if flaw:
        access.rebuild(flaw)
    access.publish()
    flags.withdraw(access.workspace, flags.CHECK_INDEX)


def _damaged_file(workspace: Workspace, error: Exception) -> str | None:
    """Return the path of the database, ledger or store, that an error shows to be damaged; None if neither is."""
    if isinstance(error, database.DamagedError):
        return error.path
    if database.is_damage(error):  # SQLite does not say which file it means
        return next((path for path in (workspace.ledger, workspace.store) if not database.is_sound(path)), None)
    return None
