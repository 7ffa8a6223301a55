"""Reading the search index. It holds terms and chunk numbers; the text stays in the store."""

from __future__ import annotations

import os
import time

import tantivy
from tantivy import Occur, Query

from membrick.pipeline.index import analysis

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    # A field, and the forms of one term in it, each with its weight.
    Weighted = tuple[str, dict[str, float]]

WORDS = "words"
EXACT = "exact"
CHUNK = "chunk"
TALK = "talk"
_STAMPS = [f"membrick-analysis-{version}" for version in range(1, analysis.VERSION + 1)]
STAMP = _STAMPS[-1]
_FEW_CHUNKS = 100  # a set of terms takes as long to build as this many single terms
MOST_TERMS = 24  # a float32 score holds 24 bits exactly, which `matched` relies on


class UnusableError(Exception):
    """The index is missing, damaged or from another release. It can always be rebuilt."""


class IndexFaultError(Exception):
    """The search index could not be written, because tantivy failed."""


def schema() -> tantivy.Schema:
    """Return the index's schema: stemmed words, exact spellings, chunk number, and whether it is conversation."""
    builder = tantivy.SchemaBuilder()
    builder.add_text_field(WORDS, tokenizer_name=WORDS, index_option="freq")
    builder.add_text_field(EXACT, tokenizer_name="whitespace", index_option="freq")
    builder.add_integer_field(CHUNK, indexed=True, fast=True)
    builder.add_boolean_field(TALK, indexed=True)
    return builder.build()


def open_folder(folder: str, *, or_older: bool = False) -> tantivy.Index:
    """Open the tantivy index in a folder. Raises `UnusableError` if it is missing, unsafe or from another release.

    `or_older` accepts an index made with an older text analysis. That differs in few terms, so it can still answer
    until a writer has rebuilt it.
    """
    if os.path.islink(folder) or not os.path.isdir(folder):
        raise UnusableError("the index is missing")
    with os.scandir(folder) as entries:
        plain = {entry.name: entry.is_file(follow_symlinks=False) for entry in entries}
    if not all(plain.values()):  # tantivy would follow a symlink
        raise UnusableError("the index holds something that is not a plain file")
    if not any(stamp in plain for stamp in (_STAMPS if or_older else [STAMP])):
        raise UnusableError("the index is from another release")
    index = tantivy.Index.open(folder)
    index.register_tokenizer(WORDS, analysis.ENGLISH_STEMMER)  # the writer brings Cyrillic text already stemmed
    return index


def is_fault(error: BaseException) -> bool:
    """Return whether an error means a damaged index. tantivy reports that as a ValueError, or as a Rust panic."""
    return isinstance(error, UnusableError | ValueError | OSError) or type(error).__name__ == "PanicException"


class IndexReader:
    """Searches the index as it was when opened, and gives chunk numbers. `documents` is how many chunks it holds."""

    def __init__(self, folder: str, tries: int = 3) -> None:
        """Open the index in `folder`, or a temporary copy of it if the folder is read-only."""
        if os.access(folder, os.W_OK) or not os.path.isdir(folder):
            self._open(folder, tries)
            return
        import shutil
        import tempfile

        # tantivy writes a lock file even to read, so a read-only index is read from a copy, which it keeps mapped.
        # Its own thread may write that empty file again while the copy is being removed.
        with tempfile.TemporaryDirectory(prefix="membrick-", ignore_cleanup_errors=True) as copy:
            for name in os.listdir(folder):
                shutil.copyfile(f"{folder}/{name}", f"{copy}/{name}", follow_symlinks=False)
            self._open(copy, tries)

    def _open(self, folder: str, tries: int) -> None:
        """Open a searcher on the index in `folder`, in up to `tries` attempts, since a rebuild may be swapping it."""
        for left in reversed(range(tries)):
            try:
                index = open_folder(folder, or_older=True)
                break
            except BaseException as error:
                if not left or not is_fault(error):
                    raise
                time.sleep(0.01)  # a rebuild may be swapping the folder
        self._schema = index.schema
        self._searcher = index.searcher()
        self.documents = self._searcher.num_docs

    def frequency(self, field: str, text: str) -> int:
        """Return how many chunks have the term `text` in an index field."""
        return self._searcher.doc_freq(field, text)

    def starting_with(self, prefix: str, limit: int) -> list[str]:
        """Return up to `limit` of the most common indexed words that start with `prefix`."""
        return [word for word, _ in self._searcher.terms_with_prefix(WORDS, prefix, limit=limit)]

    def best(
        self, terms: Sequence[Weighted], limit: int, *, talk_only: bool = False, among: Sequence[int] | None = None
    ) -> dict[int, float]:
        """Return {chunk number: BM25 score} for the `limit` text chunks that best match the weighted terms.

        `talk_only` excludes tool calls and their output; `among` restricts the search to those chunk numbers.
        Terms are never parsed as syntax, so any text is a valid query.
        """
        boosted = [
            Query.boost_query(self._term(field, text), weight)
            for field, forms in terms
            for text, weight in forms.items()
        ]
        query = _any_of(boosted)
        if talk_only:
            query = _restricted(query, Query.term_query(self._schema, TALK, True, "basic"))
        if among is not None:
            query = _restricted(query, self._chunk_filter(among))
        return self._search(query, limit)

    def matched(self, terms: Sequence[Weighted], chunks: Sequence[int]) -> dict[int, int]:
        """Return a bit mask for each of `chunks` that has any of the terms: bit n is set if it has term n.

        It takes one search, in which term n scores 2 to the n.
        """
        either = [_any_of([self._term(field, text) for text in forms]) for field, forms in terms]
        bits = [Query.const_score_query(query, 2.0**n) for n, query in enumerate(either)]
        scores = self._search(_restricted(_any_of(bits), self._chunk_filter(chunks)), len(chunks))
        return {chunk: int(score) for chunk, score in scores.items()}

    def _term(self, field: str, text: str) -> Query:
        """Return a query for the chunks that have the term `text` in an index field."""
        return Query.term_query(self._schema, field, text, "freq")

    def _chunk_filter(self, chunks: Sequence[int]) -> Query:
        """Return a query that matches just these chunk numbers."""
        if len(chunks) <= _FEW_CHUNKS:
            return _any_of([Query.term_query(self._schema, CHUNK, chunk, "basic") for chunk in chunks])
        return Query.term_set_query(self._schema, CHUNK, chunks)

    def _search(self, query: Query, limit: int) -> dict[int, float]:
        """Run a query, and return the scores of its best `limit` hits by chunk number."""
        hits = self._searcher.search(query, max(limit, 1), count=False).hits
        chunks = self._searcher.fast_field_values(CHUNK, [address for _, address in hits])
        return {int(chunk): score for chunk, (score, _) in zip(chunks, hits, strict=True) if chunk is not None}


def _any_of(queries: list[Query]) -> Query:
    """Return a query that matches whatever any of `queries` matches, and adds up their scores."""
    return Query.boolean_query([(Occur.Should, query) for query in queries])


def _restricted(query: Query, allowed: Query) -> Query:
    """Return `query` limited to the documents that `allowed` matches, with its scores unchanged."""
    return Query.boolean_query([(Occur.Must, query), (Occur.Must, Query.const_score_query(allowed, 0.0))])
