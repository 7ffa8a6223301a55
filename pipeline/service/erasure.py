"""The last step of every erasure: making text that the store no longer has vanish from all our files."""

import sqlite3
from contextlib import closing

from membrick.pipeline.ingest.write_access import WriteAccess
from membrick.pipeline.state import database


def scrub(access: WriteAccess) -> list[str]:
    """Call it once the change is committed. Returns the files that may still hold the text, until `repair` has run."""
    access.store.ask_for_rebuild()
    access.publish()
    access.store.give_back_space()
    with closing(database.connect(access.workspace.ledger, timeout=10)) as ledger:
        if ledger.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0]:
            raise sqlite3.OperationalError("the ledger's write-ahead log is busy; run this again")
    return database.files_set_aside(access.workspace)
