"""A shift: the write lock held, with the ledger, the store and the index open and fit for use."""

import sqlite3
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from typing import TYPE_CHECKING

from ...config import disk, settings
from ...config.errors import MembrickError
from ...config.workspace import Workspace
from ...stages import index
from .. import database, signals
from ..memory import index_health
from ..memory.index_writer import IndexWriter
from ..memory.store import Store
from ..queue.ledger import Ledger
from .log import logger
from .write_lock import WriteLock, write_lock

if TYPE_CHECKING:
    from structlog.typing import FilteringBoundLogger

PATIENCE_SECONDS = 60


@dataclass(frozen=True)
class Shift:
    workspace: Workspace
    settings: settings.Settings
    lock: WriteLock
    ledger: Ledger
    store: Store
    index: IndexWriter
    log: "FilteringBoundLogger"

    def publish(self) -> None:
        """Bring the index in line with the store."""
        if self.store.needs_rebuild():
            self.rebuild("erased text or a changed store")
        index.publish(self.store, self.index)
        self.lock.beat()

    def rebuild(self, why: str) -> int:
        self.store.ask_for_rebuild()  # so that a crash on the way leads back here
        documents = self.index.rebuild(self.store.visible_chunks(), self.lock.beat)
        self.store.mark_rebuilt(documents)
        self.log.info("index_rebuilt", why=why, documents=documents)
        return documents


@contextmanager
def open_shift(workspace: Workspace, *, patience: float = PATIENCE_SECONDS, thorough: bool = False) -> Iterator[Shift]:
    """A damaged ledger or store is set aside on the way out, so that the next shift starts afresh."""
    if not workspace.exists():
        raise MembrickError(f"{workspace.folder} is gone or incomplete", "Run `membrick enable` to set it up again.")
    with write_lock(workspace, patience) as lock:
        log = logger(workspace)
        try:
            with ExitStack() as stack:
                store = stack.enter_context(closing(Store(workspace)))
                if disk.has_file(workspace.ledger) and not disk.size(workspace.ledger) and store.text_bytes():
                    raise database.DamagedError(workspace.ledger, "it is empty, but the store shows that it was not")
                ledger = stack.enter_context(closing(Ledger(workspace)))
                writer = stack.enter_context(closing(IndexWriter(workspace)))
                shift = Shift(workspace, settings.load(workspace)[0], lock, ledger, store, writer, log)
                _mend_index(shift, thorough or signals.requested(workspace, signals.CHECK_INDEX))
                yield shift
        except (database.DamagedError, sqlite3.DatabaseError) as error:
            if (path := _damaged_file(workspace, error)) is None:
                raise
            aside = database.set_aside(path)
            log.error("set_aside", file=aside)
            raise SetAsideError(aside) from None


class SetAsideError(MembrickError):
    def __init__(self, aside: str) -> None:
        super().__init__(f"a damaged file was set aside as {aside}", "Run the command again.")


def _mend_index(shift: Shift, thorough: bool) -> None:
    flaw = index_health.flaw(shift.workspace, shift.store.documents_expected(), thorough=thorough)
    if flaw:
        shift.rebuild(flaw)
    shift.publish()
    signals.withdraw(shift.workspace, signals.CHECK_INDEX)


def _damaged_file(workspace: Workspace, error: Exception) -> str | None:
    if isinstance(error, database.DamagedError):
        return error.path
    if database.is_damage(error):  # SQLite does not say which file it means
        return next((path for path in (workspace.ledger, workspace.store) if not database.is_sound(path)), None)
    return None
