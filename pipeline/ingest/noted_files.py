"""Which files each note names."""

import re

from membrick.pipeline.store import sides
from membrick.pipeline.store.reader import StoreReader
from membrick.stages.signature import file_key

_WORD = re.compile(r"[\w@~./\[\]+-]+")
# With a folder, an extension or a leading dot, or in the manner of Makefile.
_FILE_NAME = re.compile(r".+/[^/]+|.*\.[A-Za-z]\w*|[A-Z][a-z]+file")
_MOST_FILES = 10


def refresh(store: StoreReader, note: str, root: str) -> None:
    store.sql("DELETE FROM noted_files WHERE note = ?", note)
    row = store.get(note)
    if row is None or row.hidden:
        return
    words = _WORD.findall(sides.asked(store, row).decode(errors="ignore"))
    names = (word.rstrip(".").removeprefix(f"{root}/").removeprefix("./") for word in words if len(word) < 300)
    for name in list(dict.fromkeys(filter(_FILE_NAME.fullmatch, names)))[:_MOST_FILES]:
        insert = "INSERT INTO noted_files (note, file, noted_at) VALUES (?, ?, ?)"
        store.sql(insert, note, file_key(name), row.created_at)
