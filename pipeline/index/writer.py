"""Writing the search index. Use it only under the write lock."""

import os
import shutil
from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import NamedTuple

import tantivy

from membrick.config.base import disk
from membrick.config.base.errors import MembrickError
from membrick.config.workspace import Workspace
from membrick.pipeline.index import analysis
from membrick.pipeline.index import reader as index
from membrick.pipeline.index.reader import IndexFaultError
from membrick.pipeline.state import flags
from membrick.stages import layout

_HEAP_BYTES = 32_000_000

Fields = tuple[str, str]


def fields_of(text: bytes) -> Fields:
    """Return the strings to index for a chunk's text: one for the `words` field, and one for the `exact` field."""
    return analysis.for_index(layout.text_for_matching(text))


class _OpenIndex(NamedTuple):
    """A tantivy index, and its one writer."""

    opened: tantivy.Index
    writer: tantivy.IndexWriter


class IndexWriter:
    """Adds chunks to the search index, removes them, and rebuilds it. Use it only under the write lock."""

    def __init__(self, workspace: Workspace, folder: str | None = None) -> None:
        self._workspace = workspace
        self._folder = folder or workspace.index
        self._open: _OpenIndex | None = None
        self._reporting_faults = _ReportingFaults(workspace)
        self._expected: dict[bytes, Fields] = {}
        self._staged: dict[int, bool] = {}  # the chunks put since the last commit, and whether each is conversation

    def expect(self, digest: bytes, fields: Fields) -> None:
        """Keep the `fields_of` the text with this digest, which is new to the store, so that `put` needs no text."""
        self._expected[digest] = fields

    def last_staged(self) -> int:
        """Return the highest number of a chunk that was put since the last commit, or 0."""
        return max(self._staged, default=0)

    def remove(self, chunk: int) -> None:
        """Delete the chunk with this number from the index, as of the next commit."""
        self._staged.pop(chunk, None)
        with self._reporting_faults:
            self._opened().writer.delete_documents_by_term(index.CHUNK, chunk)

    def put(self, chunk: int, digest: bytes, talk: bool, text_of: Callable[[int], bytes]) -> None:
        """Make the index hold a chunk once, as of the next commit. `talk` marks it as conversation.

        A number always stands for the same text, which `text_of` gives unless its digest was expected.
        """
        if self._staged.get(chunk) == talk:
            return
        fields = self._expected.pop(digest, None)
        if fields is None:
            self.remove(chunk)
            fields = fields_of(text_of(chunk))
        self._add(chunk, fields, talk)
        self._staged[chunk] = talk

    def _add(self, chunk: int, fields: Fields, talk: bool) -> None:
        """Add a document with these fields under a chunk's number, as of the next commit."""
        words, exact = fields
        document = tantivy.Document()
        if analysis.has_cyrillic(words):
            document.add_pre_tokenized_text(index.WORDS, analysis.STEMMER.pre_tokenize(words))
        else:
            document.add_text(index.WORDS, words)
        document.add_text(index.EXACT, exact)
        document.add_integer(index.CHUNK, chunk)
        document.add_boolean(index.TALK, talk)
        with self._reporting_faults:
            self._opened().writer.add_document(document)

    def commit(self) -> int:
        """Make the added and removed chunks take effect in searches. Return how many documents the index has."""
        self._staged.clear()
        with self._reporting_faults:
            opened, writer = self._opened()
            writer.commit()
            opened.reload()
            return opened.searcher().num_docs

    def close(self) -> None:
        """Wait for tantivy's merges, close its writer, and make the index's files private. It does not commit."""
        self._expected.clear()  # after a rebuild, the index may hold them
        self._staged.clear()
        if self._open is not None:
            writer = self._open.writer
            self._open = None
            with suppress(ValueError):  # a failed merge loses nothing, and the next writer tries it again
                writer.wait_merging_threads()
            for name in disk.names(self._folder):  # tantivy follows the umask, which a library may not change
                with suppress(FileNotFoundError):
                    os.chmod(f"{self._folder}/{name}", 0o600)

    def rebuild(self, chunks: Iterable[tuple[int, bytes, bool]], heartbeat: Callable[[], None]) -> int:
        """Build a new index from `chunks`, each (id, text, is conversation), swap it in, and return its document count.

        Searches use the old index until the swap. Only a rebuild erases deleted text from the index's files.
        `heartbeat` is called often, to show progress.
        """
        self.close()
        fresh = f"{self._folder}.new"
        old = f"{self._folder}.old"
        _remove(fresh)
        _remove(old)
        disk.make_folder(fresh)
        builder = IndexWriter(self._workspace, fresh)
        try:
            disk.write_atomically(f"{fresh}/{index.STAMP}", [])
            with self._reporting_faults:
                tantivy.Index(index.schema(), fresh)
            for number, (chunk, text, talk) in enumerate(chunks):
                builder._add(chunk, fields_of(text), talk)
                if number % 256 == 0:
                    heartbeat()
            documents = builder.commit()
        except BaseException:
            builder.close()
            _remove(fresh)
            raise
        builder.close()
        if os.path.lexists(self._folder):
            os.rename(self._folder, old)
        os.rename(fresh, self._folder)
        disk.sync_folder(self._workspace.memory)
        _remove(old)
        return documents

    def _opened(self) -> _OpenIndex:
        """Return the tantivy index and its writer, which are opened on first use."""
        if self._open is None:
            opened = index.open_folder(self._folder)
            self._open = _OpenIndex(opened, opened.writer(_HEAP_BYTES, 1))
        return self._open


class _ReportingFaults:
    """A context that re-raises tantivy's errors as `IndexFaultError`, and requests an index health check."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace

    def __enter__(self) -> None:
        """Do nothing."""

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        """Raise `IndexFaultError` if the block ended in an error of tantivy's."""
        if error is not None and index.is_fault(error):
            with suppress(OSError, MembrickError):
                flags.request(self._workspace, flags.CHECK_INDEX)
            raise IndexFaultError(f"the index cannot be written: {error}") from None


def _remove(path: str) -> None:
    """Delete a file, or a folder with all that is in it, if it exists. A symlink is not followed."""
    if os.path.isdir(path) and not os.path.islink(path):
        shutil.rmtree(path)
    else:
        disk.remove(path)
