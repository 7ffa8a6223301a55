"""What has to be worked out again. Triggers note it in the transaction of any write or erasure."""

from membrick.config.workspace import Workspace
from membrick.pipeline.derived.table import Changes, DerivedTable
from membrick.pipeline.state import injections
from membrick.pipeline.store.reader import StoreReader

# `what` is "talk", "tools" or "gone" for a session, "note" for a note's id, and "text" for any memory's.
_SCHEMA = """
CREATE TABLE stale (
    what TEXT NOT NULL, key TEXT NOT NULL, since INTEGER NOT NULL, PRIMARY KEY (what, key)
) WITHOUT ROWID;
CREATE VIEW changes AS SELECT '' AS id, '' AS kind, '' AS session, 0 AS created_at;
CREATE TRIGGER mark_stale INSTEAD OF INSERT ON changes WHEN new.kind IN ('note', 'turn', 'tool_result') BEGIN
    INSERT INTO stale VALUES (
        CASE new.kind WHEN 'note' THEN 'note' WHEN 'turn' THEN 'talk' ELSE 'tools' END,
        CASE new.kind WHEN 'note' THEN new.id ELSE new.session END,
        new.created_at
    ) ON CONFLICT (what, key) DO UPDATE SET since = min(since, excluded.since);
END;
CREATE TRIGGER mark_text INSTEAD OF INSERT ON changes WHEN new.id != '' AND new.kind != 'tool_call' BEGIN
    INSERT INTO stale VALUES ('text', new.id, 0) ON CONFLICT (what, key) DO NOTHING;
END;
CREATE TRIGGER capture_added AFTER INSERT ON captures BEGIN
    INSERT INTO changes VALUES (new.id, new.kind, new.session, new.created_at);
END;
CREATE TRIGGER capture_changed AFTER UPDATE ON captures
WHEN old.hidden != new.hidden OR old.superseded_by IS NOT new.superseded_by OR old.digest != new.digest
    OR old.provenance != new.provenance OR old.details != new.details BEGIN
    INSERT INTO changes VALUES (old.id, old.kind, old.session, old.created_at),
        (new.id, new.kind, new.session, new.created_at);
END;
CREATE TRIGGER capture_removed AFTER DELETE ON captures BEGIN
    INSERT INTO changes VALUES (old.id, old.kind, old.session, old.created_at);
END;
CREATE TRIGGER file_removed AFTER DELETE ON files WHEN old.changed BEGIN
    INSERT INTO changes VALUES ('', 'turn', old.session, 0);
END;
CREATE TRIGGER session_removed AFTER DELETE ON sessions BEGIN
    INSERT INTO stale VALUES ('gone', old.id, 0) ON CONFLICT (what, key) DO NOTHING;
END;
"""


def mark_everything(store: StoreReader) -> None:
    """Queue every session and note as changed, so that all tables computed from the memories are recomputed."""
    store.sql("INSERT INTO changes SELECT iif(kind = 'note', id, ''), kind, session, created_at FROM captures")


def exists(store: StoreReader) -> bool:
    """Return whether any change to the store is still waiting to be applied to the derived tables."""
    return bool(store.sql("SELECT 1 FROM stale").fetchone())


def take(store: StoreReader, workspace: Workspace, most: int) -> Changes:
    """Pop up to `most` entries from the queue of store changes not yet applied to the derived tables.

    Call this in the same transaction that applies them.
    """
    found = store.sql("SELECT what, key, since FROM stale ORDER BY what, key LIMIT ?", most).fetchall()
    if found:
        store.sql("DELETE FROM stale WHERE (what, key) <= (?, ?)", *found[-1][:2])
    changes = Changes(workspace)
    lists = {"talk": changes.turns, "note": changes.notes, "text": changes.texts, "gone": changes.removed_sessions}
    for what, key, since in found:
        if key and what == "tools":
            changes.steps[key] = since
        elif key:
            lists[what].append(key)
    return changes


def _forget_injections(store: StoreReader, changes: Changes) -> None:
    """For each session removed from the store, erase the record of the memories that were added to its context."""
    injections.forget_sessions(changes.workspace, set(changes.removed_sessions))


TABLE = DerivedTable("stale", version=1, schema=_SCHEMA, refresh=_forget_injections)
