"""Reading all that is stored, raw, for a search that must miss nothing."""

from collections.abc import Iterable

from membrick.pipeline.store.reader import StoreReader


def all_pieces(store: StoreReader) -> Iterable[tuple[int, int, bytes]]:
    """Each piece of each capture in order: the capture's `seq`, the piece's offset, and its compressed text."""
    return store.sql(
        "SELECT p.capture, p.start, k.body FROM pieces p CROSS JOIN chunks k ON k.id = p.chunk ORDER BY 1, 2"
    )


def origins_that_may_hold(store: StoreReader, lower_text: str) -> Iterable[tuple[int, bytes, bytes]]:
    """The `seq`, source and provenance of each capture, less those that plainly lack the text: all ASCII, unescaped."""
    query = r"""SELECT seq, CAST(source AS BLOB), CAST(provenance AS BLOB) FROM captures
        WHERE instr(lower(source || provenance), ?) OR instr(provenance, '\') OR instr(source, '%')
            OR length(source) != length(CAST(source AS BLOB))"""
    return store.sql(query, lower_text)


def all_labels(store: StoreReader) -> Iterable[tuple[int, str, str, int]]:
    """The `seq`, id, session and time of each capture, in a store of any format."""
    return store.sql("SELECT seq, id, session, created_at FROM captures")
