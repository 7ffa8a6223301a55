"""Which files each note names."""

from __future__ import annotations

from membrick.pipeline.derived.table import DerivedTable
from membrick.pipeline.store import sides
from membrick.pipeline.store.in_force import IN_FORCE
from membrick.stages.signature import file_key

TYPE_CHECKING = False
if TYPE_CHECKING:
    from membrick.pipeline.derived.table import Changes
    from membrick.pipeline.store.reader import Row, StoreReader

# `file` is a hash.
_SCHEMA = """
CREATE TABLE noted_files (
    note TEXT NOT NULL, file TEXT NOT NULL, noted_at INTEGER NOT NULL, PRIMARY KEY (note, file)
) WITHOUT ROWID;
CREATE INDEX noted_files_by_file ON noted_files (file);
CREATE INDEX noted_files_by_time ON noted_files (noted_at);
"""
_WORD = r"[\w@~./\[\]+-]+"
# With a folder, an extension or a leading dot, or in the manner of Makefile.
_FILE_NAME = r".+/[^/]+|.*\.[A-Za-z]\w*|[A-Z][a-z]+file"
_PATH_CHARACTERS = 300
_MOST_FILES = 50
_MOST_NOTES = 100
_MOST_HINT_KEYS = 50_000  # a tool hook reads them all


def notes_on(store: StoreReader, key: str) -> list[Row]:
    """Return the latest notes that mention a file, newest first, skipping hidden and superseded ones.

    `key` is the `file_key` hash of the file's path.
    """
    condition = (
        f"c.id IN (SELECT note FROM noted_files WHERE file = ?) AND {IN_FORCE} ORDER BY c.created_at DESC LIMIT ?"
    )
    return list(store.rows(condition, key, _MOST_NOTES)) if TABLE.is_ready(store) else []


def _refresh(store: StoreReader, changes: Changes) -> None:
    """Record anew, in the table `noted_files`, which files each changed note mentions."""
    for note in changes.notes:
        store.sql("DELETE FROM noted_files WHERE note = ?", note)
        if (row := store.get(note)) and row.in_force:
            for name in _files_named(sides.prompt_or_input(store, row).decode(errors="ignore"), changes.workspace.root):
                insert = "INSERT INTO noted_files (note, file, noted_at) VALUES (?, ?, ?)"
                store.sql(insert, note, file_key(name), row.created_at)


def _files_named(text: str, root: str) -> list[str]:
    """Return the first few dozen distinct words of a text that look like file paths, made relative to `root`."""
    import re  # a hook that only looks notes up cannot afford it

    words = [word for word in re.findall(_WORD, text) if len(word) < _PATH_CHARACTERS]
    names = (word.rstrip(".").removeprefix(f"{root}/").removeprefix("./") for word in words)
    return list(dict.fromkeys(name for name in names if re.fullmatch(_FILE_NAME, name)))[:_MOST_FILES]


def _hint_keys(store: StoreReader) -> list[str]:
    """Return the hashed paths of the files that notes mention, latest first.

    Tool hooks check these hashes to learn whether a file has notes worth looking up.
    """
    query = "SELECT file FROM noted_files GROUP BY file ORDER BY max(noted_at) DESC LIMIT ?"
    return [key for (key,) in store.sql(query, _MOST_HINT_KEYS)]


TABLE = DerivedTable("noted files", version=2, schema=_SCHEMA, refresh=_refresh, hint_keys=_hint_keys)
