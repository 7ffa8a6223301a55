"""Reading a store that no writer has migrated yet, as a hook must. Temporary views give it today's shape."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    import sqlite3

_FORMAT_2_COLUMNS = "0 AS pinned, NULL AS derived_from,"
_FORMAT_3_COLUMNS = """'' AS details, 0 AS hidden_at, 0 AS pinned_at, 0 AS superseded_at,
    (SELECT max(n.id) FROM main.captures n WHERE n.supersedes = c.id
        AND (c.supersedes IS NULL OR n.created_at >= c.created_at)) AS superseded_by"""
_NO_FILES = "CREATE TEMP VIEW files AS SELECT 0 AS capture, '' AS path, '' AS session, 0 AS changed WHERE 0"


def add_views(connection: sqlite3.Connection, version: int) -> None:
    """Create temporary SQL views so that this connection can query a store of the older format `version` as current."""
    columns = _FORMAT_3_COLUMNS if version >= 2 else _FORMAT_2_COLUMNS + _FORMAT_3_COLUMNS
    connection.execute(f"CREATE TEMP VIEW captures AS SELECT c.*, {columns} FROM main.captures c")
    if version < 2:
        connection.execute(_NO_FILES)
