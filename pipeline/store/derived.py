"""The tables of `derived.sql`: setting them up, and finding out what is stale in them."""

from __future__ import annotations

import os

TYPE_CHECKING = False
if TYPE_CHECKING:
    from membrick.pipeline.store.reader import StoreReader

VERSION = 2  # raise it with any change to those tables or to how they are filled, text analysis included
_SCRIPT = f"{os.path.dirname(__file__)}/derived.sql"


def is_there(store: StoreReader) -> bool:
    """False in a store that no writer of this release has opened yet."""
    return bool(store.sql("SELECT 1 FROM counters WHERE name = 'derived' AND value = ?", VERSION).fetchone())


def set_up(store: StoreReader) -> None:
    """Empty, with everything marked as stale. Call it inside a transaction."""
    from sqlite3 import complete_statement

    statements = [""]
    with open(_SCRIPT, encoding="utf-8") as lines:
        for line in lines:
            statements[-1] += "" if line.startswith("--") else line
            if complete_statement(statements[-1]):
                statements.append("")
    for verb, kind, name, *_ in (statement.split() for statement in reversed(statements[:-1])):
        if verb == "CREATE":
            store.sql(f"DROP {kind} IF EXISTS {name}")
    for statement in statements[:-1]:
        store.sql(statement)
    store.sql("INSERT OR REPLACE INTO counters (name, value) VALUES ('derived', ?)", VERSION)


def take_stale(store: StoreReader, most: int) -> list[tuple[str, str, int]]:
    """What, its key, and the time of its earliest change. Call it in the transaction that works them out."""
    found: list[tuple[str, str, int]] = store.sql(
        "SELECT what, key, since FROM stale ORDER BY what, key LIMIT ?", most
    ).fetchall()
    if found:
        store.sql("DELETE FROM stale WHERE (what, key) <= (?, ?)", *found[-1][:2])
    return found


def any_stale(store: StoreReader) -> bool:
    return bool(store.sql("SELECT 1 FROM stale").fetchone())
