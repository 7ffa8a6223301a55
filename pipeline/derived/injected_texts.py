"""Erasing the text of an injection once anything that it may quote is erased or rewritten.

An entry quotes its source, and also the files, to-dos and commands of tool results that it does not cite. So a text
goes with any result of a source's session, and with any result whose command it spells out.
"""

from collections.abc import Callable
from contextlib import suppress

from membrick.config.base.errors import MembrickError
from membrick.config.workspace import Workspace
from membrick.pipeline.derived.table import Changes, DerivedTable
from membrick.pipeline.state import injections
from membrick.pipeline.store.reader import Row, StoreReader

# `what` is "memory", "session" or a tool result's "details". The table is empty again after each refresh.
_SCHEMA = """
CREATE TABLE withdrawn (
    what TEXT NOT NULL, key TEXT NOT NULL, PRIMARY KEY (what, key)
) WITHOUT ROWID;
CREATE VIEW withdrawals AS SELECT '' AS id, '' AS kind, '' AS session, '' AS details;
CREATE TRIGGER withdraw INSTEAD OF INSERT ON withdrawals WHEN new.kind != 'tool_call' BEGIN
    INSERT INTO withdrawn SELECT what, key FROM (
        SELECT 'memory' AS what, new.id AS key
        UNION ALL SELECT 'session', new.session WHERE new.kind = 'tool_result'
        UNION ALL SELECT 'details', new.details WHERE new.kind = 'tool_result'
    ) WHERE key != '' ON CONFLICT (what, key) DO NOTHING;
END;
CREATE TRIGGER withdraw_removed AFTER DELETE ON captures BEGIN
    INSERT INTO withdrawals VALUES (old.id, old.kind, old.session, old.details);
END;
CREATE TRIGGER withdraw_rewritten AFTER UPDATE OF details ON captures
WHEN old.digest != new.digest OR old.provenance != new.provenance BEGIN
    INSERT INTO withdrawals VALUES (old.id, old.kind, old.session, old.details);
END;
CREATE TRIGGER withdraw_replaced BEFORE INSERT ON captures WHEN new.seq > 0 BEGIN
    INSERT INTO withdrawals SELECT id, kind, session, details FROM captures
    WHERE seq = new.seq AND digest != new.digest AND NOT (kind = 'turn' AND size < new.size);
END;
"""


def forget(workspace: Workspace, ids: set[str], holds: Callable[[bytes], bool]) -> None:
    """Erase saved copies of text given to agents that cite a memory in `ids`, or for which `holds(text)` is true.

    The regular refresh after a change erases most of them, but misses a copy that a hook was saving at that moment.
    """
    _forget_everywhere(workspace, lambda sources, text: not ids.isdisjoint(sources) or holds(text))


def _refresh(store: StoreReader, changes: Changes) -> None:
    """Erase saved copies of text given to agents that may quote a memory erased or changed since the last refresh."""
    withdrawn: dict[str, set[str]] = {"memory": set(), "session": set(), "details": set()}
    for what, key in store.sql("SELECT what, key FROM withdrawn").fetchall():
        withdrawn[what].add(key)
    if not withdrawn["memory"]:
        return
    commands = {Row(["details", "provenance"], [each, ""]).call.command_line for each in withdrawn["details"]} - {""}

    def quotes_any(sources: list[str], text: bytes) -> bool:
        """Return True if `text`, sent to an agent with the ids `sources`, may quote an erased or changed memory."""
        if not withdrawn["memory"].isdisjoint(sources):
            return True
        if withdrawn["session"] and any(row.session in withdrawn["session"] for row in map(store.get, sources) if row):
            return True
        return not commands.isdisjoint(text.decode(errors="replace").split("`"))

    _forget_everywhere(changes.workspace, quotes_any)
    store.sql("DELETE FROM withdrawn")


def _forget_everywhere(workspace: Workspace, must_go: Callable[[list[str], bytes], bool]) -> None:
    """Erase each saved copy of text given to an agent for which `must_go(cited_ids, text)` is true.

    This covers the workspace itself and every project that reads its store.
    """
    injections.forget_texts(workspace, must_go)
    for root in injections.readers(workspace):
        # A project that is out of reach must not stop this store. Its viewer shows no text whose source is gone.
        with suppress(OSError, MembrickError):
            if (reader := Workspace(root)).exists():
                injections.forget_texts(reader, must_go)


TABLE = DerivedTable("injected texts", version=1, schema=_SCHEMA, refresh=_refresh)
