"""Writing the store. Open it only under the write lock."""

import json
import secrets
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, nullcontext
from functools import cache
from typing import NamedTuple

from membrick.config.base.errors import MembrickError
from membrick.config.workspace import Workspace
from membrick.pipeline.state import database, store_report
from membrick.pipeline.store import checksums, marks, migrations, older_tools
from membrick.pipeline.store.in_force import VISIBLE
from membrick.pipeline.store.reader import SCANNED, Row, StoreReader, format_of, try_decompress
from membrick.stages import layout
from membrick.stages.events import Event
from membrick.stages.provenance import Provenance
from membrick.stages.records import Capture, Change, Chunk, Version

# NULL when no visible capture holds the chunk; else whether one that does is conversation.
_IS_CONVERSATION = f"""(SELECT p.talk FROM pieces p CROSS JOIN captures c ON c.seq = p.capture
    WHERE p.chunk = {{}} AND {VISIBLE} ORDER BY p.talk DESC LIMIT 1)"""
_UPSERT_SESSION = """INSERT INTO sessions (id, provider, branch, started_at, active_at, ended_at)
    VALUES (:id, :provider, :branch, :at, :at, :ended_at)
    ON CONFLICT (id) DO UPDATE SET started_at = min(started_at, :at), active_at = max(active_at, :at),
        branch = CASE WHEN :branch != '' AND (:at >= active_at OR branch = '') THEN :branch ELSE branch END,
        ended_at = CASE WHEN :at >= active_at THEN :ended_at ELSE ended_at END"""
# A save keeps the marks that a memory has. `marks.merge` then takes the event's, if they are later.
_UNMARKED = {"hidden": 0, "hidden_at": 0, "pinned": 0, "pinned_at": 0, "superseded_by": None, "superseded_at": 0}
_DROP_EMPTY_SESSION = "DELETE FROM sessions WHERE id = ?1 AND NOT EXISTS (SELECT 1 FROM captures WHERE session = ?1)"


class _Text(NamedTuple):
    """A capture whose text is to be linked to the row `seq`, and those of its chunks that the store may lack."""

    seq: int | None
    created_at: object
    capture: Capture
    new_chunks: Iterable[Chunk]


class StoreWriter(StoreReader):
    """The store, opened for writing: it saves and deletes memories, and tracks what the search index still lacks."""

    def __init__(self, workspace: Workspace, had_memories: Callable[[], bool] = lambda: False) -> None:
        """Open a workspace's store, creating or migrating it if necessary.

        If the store is blank but `had_memories()` is true, it was wiped and is not new, so `DamagedError` is raised.
        """
        self._workspace = workspace
        database.reserve(workspace.store)
        super().__init__(database.connect(workspace.store, timeout=10))
        try:
            current = format_of(self._db, workspace.store)
            self._db.executescript("PRAGMA synchronous = FULL; PRAGMA secure_delete = ON; PRAGMA temp_store = MEMORY")
            if current:
                migrations.migrate(self, current, workspace)
            else:
                self._set_up(had_memories)
            checksums.set_up(self._db)
            if not self.identity():
                self.set_counter("identity", secrets.randbits(48) + 1)
        except BaseException:
            self.close()
            raise

    def _set_up(self, had_memories: Callable[[], bool]) -> None:
        """Create a new store's tables. Raise `DamagedError` if the file has tables already, or once had memories."""
        if self._db.execute("SELECT 1 FROM sqlite_master").fetchone():
            raise database.DamagedError(self._workspace.store, "it has tables but no format")
        if not store_report.stores_set_aside(self._workspace) and had_memories():
            raise database.DamagedError(self._workspace.store, "it is empty, but it held memories")
        migrations.create(self._db)
        self.mark_scrubbed()

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """Run a block as one transaction. It may be nested: an inner one that fails is undone alone."""
        outer = not self._db.in_transaction
        self._db.execute("BEGIN IMMEDIATE" if outer else "SAVEPOINT step")
        try:
            yield
            self._db.execute("COMMIT" if outer else "RELEASE step")
        except BaseException:
            if self._db.in_transaction:  # SQLite has already rolled back after some faults, such as a full disk
                for statement in ["ROLLBACK"] if outer else ["ROLLBACK TO step", "RELEASE step"]:
                    self._db.execute(statement)
            raise

    def merge_marks(self, event: Event) -> None:
        """Copy an event's hidden, pinned and superseded states to its stored memory; the newer state wins."""
        marks.merge(self, event)

    def version(self, memory: str) -> Version | None:
        """Return a memory's text digest and timestamps, used to detect duplicates; None if this id is not stored."""
        return self._version("id = ?", memory)

    def turn_before(self, event: Event) -> Version | None:
        """Return the digest and timestamps of the last turn at or before `event` in the same session, or None.

        If the event has a prompt, only turns with the same prompt count.
        """
        return self._version(
            """session = ?1 AND kind = 'turn' AND created_at <= ?2 AND provider = ?3 AND ?4 IN ('', match_key)
            ORDER BY created_at DESC, seq DESC""",
            event.provenance.session,
            event.created_at,
            event.provenance.provider,
            event.match_key,
        )

    def _version(self, condition: str, *values: object) -> Version | None:
        """Return the text digest and timestamps of the first capture that meets an SQL condition, or None."""
        columns = "source, digest, version_at, received, from_transcript, reply_at"
        found = self._db.execute(f"SELECT {columns} FROM captures WHERE {condition} LIMIT 1", values).fetchone()
        if found is None:
            return None
        source, digest, version_at, received, from_transcript, reply_at = found
        return Version(source, digest, (version_at, received), bool(from_transcript), reply_at)

    def has_chunk(self, digest: bytes) -> bool:
        """Return whether a chunk of text with this digest is stored already."""
        return bool(self._db.execute("SELECT 1 FROM chunks WHERE digest = ?", (digest,)).fetchone())

    def save(self, *changes: Change) -> None:
        """Store new captures, or new versions of stored ones. No two may be of the same memory."""
        texts: list[_Text] = []
        obsolete: list[int] = []
        new: list[Event] = []
        for change in changes:
            event = change.capture.event
            old = None if change.is_new else self.get(event.id)
            if old and change.same_text:
                self._update_version_stamp(old, event)
                continue
            if event.restore:
                self._db.execute("DELETE FROM tombstones WHERE id IN (?, ?)", (event.id, event.joined))
            if old:
                obsolete += self._detach_text(old)
            else:
                new.append(event)
            columns = _columns(change.capture, old)
            seq = self._db.execute(_insert_capture(tuple(columns)), tuple(columns.values())).lastrowid
            texts.append(_Text(seq, columns["created_at"], change.capture, change.new_chunks))
        for text in texts:
            event = text.capture.event
            self._note_session_and_files(text.seq, event, event.provenance)
        self._attach_texts(texts)
        self._drop_unused_chunks(obsolete)  # only now, since one capture may count on a chunk that another gave up
        marks.inherit(self, new)

    def rewrite(self, row: Row, capture: Capture) -> None:
        """Replace the text, details and provenance of `row` with those of `capture`.

        The row keeps its id, its times and its hidden, pinned and superseded states.
        """
        provenance = capture.event.provenance
        obsolete = self._detach_text(row)
        self._db.execute(
            "UPDATE captures SET provenance = ?, details = ?, size = ?, digest = ?, reply_at = ? WHERE seq = ?",
            (json.dumps(provenance), _details_json(capture), capture.size, capture.digest, capture.reply_at, row.seq),
        )
        if (branch := row.provenance.branch) and branch != provenance.branch:
            self._db.execute("UPDATE sessions SET branch = ? WHERE branch = ?", (provenance.branch, branch))
        self.note_files(row.seq, row.kind, provenance)
        self._attach_texts([_Text(row.seq, row.created_at, capture, capture.chunks)])
        self._drop_unused_chunks(obsolete)

    def _attach_texts(self, texts: list[_Text]) -> None:
        """Store captures' texts, link their chunks to their rows, and mark the chunks as due for indexing."""
        distinct = {piece.digest: piece for text in texts for piece in text.new_chunks}
        self._db.executemany(
            "INSERT OR IGNORE INTO chunks (digest, body) VALUES (?, ?)",
            ((piece.digest, piece.compressed()) for piece in distinct.values()),
        )
        pieces = [
            (seq, piece.offset, created_at, capture.event.kind in layout.CONVERSATION_KINDS, piece.digest)
            for seq, created_at, capture, _ in texts
            for piece in capture.chunks
        ]
        self._db.executemany(
            "INSERT INTO pieces (capture, start, chunk, created_at, talk) SELECT ?, ?, id, ?, ?"
            " FROM chunks WHERE digest = ?",
            pieces,
        )
        self.mark_unindexed(*[text.seq for text in texts])

    def _update_version_stamp(self, row: Row, event: Event) -> None:
        """Copy to `row` the written and received times of an `event` with the same text, and origin fields it lacks."""
        provenance = Provenance(event.provenance | row.provenance)
        self._db.execute(
            "UPDATE captures SET version_at = ?, received = ?, from_transcript = ?, provenance = ? WHERE seq = ?",
            (event.created_at, event.received, event.from_transcript, json.dumps(row.provenance | provenance), row.seq),
        )
        if provenance != row.provenance:
            self._note_session_and_files(row.seq, event, provenance)

    def _note_session_and_files(self, seq: int | None, event: Event, provenance: Provenance) -> None:
        """Record an event's activity in the table `sessions`, and the files that it names in the table `files`."""
        self.note_session(provenance, event.created_at, ended=event.from_transcript)
        self.note_files(seq, event.kind, provenance)

    def note_files(self, seq: int | None, kind: str, provenance: Provenance) -> None:
        """Record the files that the capture in row `seq` read or changed, if it is a tool result."""
        if kind == layout.TOOL_RESULT and provenance.paths:
            self._db.executemany(
                "INSERT OR REPLACE INTO files (capture, path, session, changed) VALUES (?, ?, ?, ?)",
                [(seq, path, provenance.session, provenance.changed) for path in provenance.paths],
            )

    def note_session(self, provenance: Provenance, at: int, *, ended: bool) -> None:
        """Create or update a session's row for activity at `at`, in milliseconds. With `ended`, the session ends then.

        Events come in any order, so only the latest decides the session's branch and whether it has ended.
        """
        if provenance.session:
            labels = {"id": provenance.session, "provider": provenance.provider, "branch": provenance.branch}
            self._db.execute(_UPSERT_SESSION, labels | {"at": at, "ended_at": at if ended else None})

    def link_replaced_notes(self) -> None:
        """Link each old version of a note to that note, so both are forgotten together. Exports omit this link."""
        with self.transaction():
            migrations.link_replaced_notes(self)

    def delete(self, rows: Iterable[Row]) -> None:
        """Delete captures, and the text and sessions that only they used."""
        # No savepoint in a caller's transaction: its journal is in memory, and each statement would walk all of it.
        with nullcontext() if self._db.in_transaction else self.transaction():
            for row in rows:
                self._drop_unused_chunks(self._detach_text(row))
                relink = "UPDATE captures SET supersedes = (SELECT supersedes FROM captures WHERE id = ?1)"
                if row.supersedes:  # what it replaced stays replaced, by its successor
                    self._db.execute(f"{relink} WHERE supersedes = ?1", (row.id,))
                self._db.execute("DELETE FROM captures WHERE seq = ?", (row.seq,))
                self._db.execute(_DROP_EMPTY_SESSION, (row.session,))
                self._db.execute("UPDATE counters SET value = value + 1 WHERE name IN ('dropped', 'changes')")

    def forget_session(self, session: str) -> None:
        """Remove a session's row. A session that still has memories only loses the name of its branch."""
        self._db.execute("UPDATE sessions SET branch = '' WHERE id = ?", (session,))
        self._db.execute(_DROP_EMPTY_SESSION, (session,))
        self.set_counter("scrubbed", 0)

    def update_checksums(self) -> None:
        """Store a new checksum for each capture that was added or changed, and if any was, raise the change counter."""
        with self.transaction():
            if checksums.recompute(self._db):
                self.set_counter("changes", self.changes() + 1)

    def changes(self) -> int:
        """Return a counter that grows whenever a memory is added, changed or deleted."""
        return self.counter("changes")

    def is_scrubbed(self) -> bool:
        """Return whether the index and the backups are free of text that has been deleted or replaced."""
        return bool(self.counter("scrubbed"))

    def mark_scrubbed(self) -> None:
        """Record that the index and the backups are now free of text that has been deleted or replaced."""
        self.set_counter("scrubbed", 1)

    def add_tombstone(self, memory: str, kind: str, match_key: str, created_at: int) -> None:
        """Record that the memory with this id was forgotten, so that nothing brings it back.

        `match_key` is a hash that identifies the same event whether a hook or a transcript reports it.
        """
        insert = "INSERT OR REPLACE INTO tombstones (id, kind, match_key, created_at) VALUES (?, ?, ?, ?)"
        self._db.execute(insert, (memory, kind, match_key, created_at))
        self.set_counter("scrubbed", 0)

    def give_back_space(self) -> None:
        """Shrink the store's file and empty its write-ahead log, which until then holds erased text."""
        self._db.executescript("PRAGMA incremental_vacuum")
        if self._db.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0]:
            raise MembrickError(
                "a long read keeps deleted text in the store's write-ahead log",
                "Let the export or other reader finish, then run this again.",
            )

    def _detach_text(self, row: Row) -> list[int]:
        """Unlink a capture from its chunks and files, mark the chunks as due for indexing, and return their ids."""
        self.set_counter("scrubbed", 0)
        self.mark_unindexed(row.seq)
        chunks = [chunk for (chunk,) in self._db.execute("SELECT chunk FROM pieces WHERE capture = ?", (row.seq,))]
        self._db.execute("DELETE FROM pieces WHERE capture = ?", (row.seq,))
        self._db.execute("DELETE FROM files WHERE capture = ?", (row.seq,))
        return chunks

    def _drop_unused_chunks(self, chunks: list[int]) -> None:
        """Delete each of the chunks with these ids that no capture uses any more."""
        query = "DELETE FROM chunks WHERE id = ?1 AND NOT EXISTS (SELECT 1 FROM pieces WHERE chunk = ?1)"
        self._db.executemany(query, [(chunk,) for chunk in chunks])

    def mark_unindexed(self, *seqs: int | None) -> None:
        """Mark the chunks of the captures with these row numbers as out of date in the search index."""
        insert = "INSERT OR IGNORE INTO unindexed SELECT chunk FROM pieces WHERE capture = ?"
        self._db.executemany(insert, [(seq,) for seq in seqs])

    def unindexed(self, after: int) -> Iterator[tuple[int, bytes | None, bool]]:
        """Yield (id, digest, is not a tool call or result) for each chunk above `after` that is stale in the index.

        The digest is None if no visible memory uses the chunk, which must then be removed from the index.
        """
        query = f"""SELECT u.chunk, k.digest, {_IS_CONVERSATION.format("u.chunk")}
            FROM unindexed u LEFT JOIN chunks k ON k.id = u.chunk WHERE u.chunk > ?"""
        for chunk, digest, talk in self._db.execute(query, (after,)):
            yield chunk, None if talk is None else digest or b"", bool(talk)

    def text_to_index(self, chunk: int) -> bytes:
        """Return the text of the chunk with this id. If it is missing or damaged, record that and return b""."""
        (body,) = self._db.execute("SELECT body FROM chunks WHERE id = ?", (chunk,)).fetchone() or (b"",)
        return self._decompressed(body)

    def visible_chunks(self) -> Iterator[tuple[int, bytes, bool]]:
        """Yield (id, text, is not a tool call or result) for each text chunk that belongs in the search index."""
        query = f"SELECT k.id, k.body, {_IS_CONVERSATION.format('k.id')} FROM chunks k"
        for chunk, body, talk in self._db.execute(query):
            if talk is not None:
                yield chunk, self._decompressed(body), bool(talk)

    def _decompressed(self, body: bytes) -> bytes:
        """Return a chunk's decompressed text. If it is damaged, record that and return b"", so indexing goes on."""
        if (text := try_decompress(body)) is None:
            store_report.note_damage(self._workspace, "the text of a memory cannot be read")
        return text or b""

    def mark_indexed(self, documents: int) -> None:
        """Record that the search index is up to date, and how many documents it holds."""
        with self.transaction():
            self._db.execute("DELETE FROM unindexed")
            self.set_counter("documents", documents)

    def needs_rebuild(self) -> bool:
        """Return whether a rebuild of the search index has been asked for and not yet done."""
        return bool(self.counter("rebuild"))

    def ask_for_rebuild(self) -> None:
        """Record that the search index must be rebuilt from the store."""
        self.set_counter("rebuild", 1)

    def mark_rebuilt(self, documents: int) -> None:
        """Record that the search index has been rebuilt, and how many documents it holds."""
        with self.transaction():
            self.mark_indexed(documents)
            self.set_counter("rebuild", 0)
            self.set_counter("dropped", 0)

    def dropped_share(self) -> float:
        """Return roughly what fraction of the search index is text that was deleted since its last rebuild."""
        return self.counter("dropped") / max(1, self.counter("documents"))

    def mark_scanned(self, rules: int) -> None:
        """Record that all stored text has been redacted with the credential rules whose hash is `rules`."""
        self.set_counter(SCANNED, rules)

    def set_counter(self, counter: str, value: int) -> None:
        """Store a number under the name `counter` in the table `counters`."""
        self._db.execute("INSERT OR REPLACE INTO counters VALUES (?, ?)", (counter, value))


@cache
def _insert_capture(columns: tuple[str, ...]) -> str:
    """Return the SQL that stores a capture's row, given the values of these columns in order."""
    return f"INSERT OR REPLACE INTO captures ({', '.join(columns)}) VALUES ({', '.join('?' * len(columns))})"


def _columns(capture: Capture, old: Row | None) -> dict[str, object]:
    """Return the column values, by name, for a capture's row. `old` is the row that it replaces, if any."""
    event = capture.event
    provenance = capture.event.provenance
    return {
        "seq": old and old.seq,
        "id": event.id,
        "source": event.source,
        "kind": event.kind,
        # A turn is dated by its prompt, even when its answer comes later.
        "created_at": min(old.created_at, event.created_at) if old and event.pairing else event.created_at,
        "version_at": event.created_at,
        "received": event.received,
        "from_transcript": event.from_transcript and (old is None or old.from_transcript),
        "provider": provenance.provider,
        "session": provenance.session,
        "tool": provenance.tool,
        "provenance": json.dumps(provenance),
        "size": capture.size,
        "digest": capture.digest,
        "reply_at": capture.reply_at,
        "match_key": event.match_key or (old.match_key if old else ""),
        "joined": event.joined or (old and old.joined),
        "supersedes": old.supersedes if old else event.supersedes,
        "derived_from": event.derived_from or (old and old.derived_from),
        "details": _details_json(capture),
        **({name: getattr(old, name) for name in _UNMARKED} if old else _UNMARKED),
    }


def _details_json(capture: Capture) -> str:
    """Return the JSON for a capture's `details` column, or "" if it has no details.

    Tool calls from an older queue or export lack their structured details, so those are parsed from the text.
    """
    event = capture.event
    details = event.details.copy()
    if event.kind in layout.TOOL_KINDS and "tool" not in details:
        text = b"".join(piece.text for piece in capture.chunks[:2])
        reply_at = len(text) if capture.reply_at is None else capture.reply_at
        details["tool"] = older_tools.details_from_text(event.provenance.tool, text[:reply_at], text[reply_at:])
    return json.dumps(details) if details else ""
