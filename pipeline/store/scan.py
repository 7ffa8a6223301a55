"""Reading all that is stored, raw, for a search that must miss nothing."""

from collections.abc import Iterable

from membrick.pipeline.store.reader import StoreReader


def all_pieces(store: StoreReader) -> Iterable[tuple[int, int, bytes]]:
    """Return every chunk of every capture in order: the capture's row number, the byte offset, the compressed text."""
    return store.sql(
        "SELECT p.capture, p.start, k.body FROM pieces p CROSS JOIN chunks k ON k.id = p.chunk ORDER BY 1, 2"
    )


def origins_that_may_hold(store: StoreReader, lower_text: str) -> Iterable[tuple[int, bytes, bytes]]:
    """Return (row number, `source`, `provenance`) for each memory where those columns may contain `lower_text`.

    Both columns describe the memory's origin. `lower_text` is a search string in lower case. Rows with escape sequences
    or a non-ASCII source are always included, since SQL cannot search them reliably.
    """
    query = r"""SELECT seq, CAST(source AS BLOB), CAST(provenance AS BLOB) FROM captures
        WHERE instr(lower(source || provenance), ?) OR instr(provenance, '\') OR instr(source, '%')
            OR length(source) != length(CAST(source AS BLOB))"""
    return store.sql(query, lower_text)


def all_labels(store: StoreReader) -> Iterable[tuple[int, str, str, int]]:
    """Return the row number, id, session and creation time (milliseconds) of each capture, in a store of any format."""
    return store.sql("SELECT seq, id, session, created_at FROM captures")
