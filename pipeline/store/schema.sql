-- Store format 3, as a new store gets it. `migrations.py` brings an older one to the same shape.

-- One row for each capture. Times are milliseconds since 1970, except `received`, in nanoseconds.
CREATE TABLE captures (
    seq             INTEGER PRIMARY KEY,
    id              TEXT NOT NULL UNIQUE,   -- a hash of source
    source          TEXT NOT NULL,
    kind            TEXT NOT NULL,
    created_at      INTEGER NOT NULL,
    version_at      INTEGER NOT NULL,       -- with received, the stamp that a replacement must not be older than
    received        INTEGER NOT NULL,
    from_transcript INTEGER NOT NULL,
    provider        TEXT NOT NULL,
    session         TEXT NOT NULL,
    tool            TEXT NOT NULL,
    provenance      TEXT NOT NULL,          -- JSON
    size            INTEGER NOT NULL,
    digest          BLOB NOT NULL,
    reply_at        INTEGER,                -- where the answer or the result begins
    match_key       TEXT NOT NULL,
    joined          TEXT,                   -- the id of an answer that was paired into this turn
    supersedes      TEXT,
    hidden          INTEGER NOT NULL,
    pinned          INTEGER NOT NULL DEFAULT 0,
    derived_from    TEXT,                   -- the id of the memory that this one is forgotten with
    details         TEXT NOT NULL DEFAULT '',   -- JSON, as `stages/details.py` has it
    hidden_at       INTEGER NOT NULL DEFAULT 0, -- when each mark was last set or taken off; the later one wins
    pinned_at       INTEGER NOT NULL DEFAULT 0,
    superseded_by   TEXT,                       -- the id of its correction, even if that has been forgotten
    superseded_at   INTEGER NOT NULL DEFAULT 0
);
CREATE INDEX captures_by_time ON captures (created_at);
CREATE INDEX captures_by_session ON captures (session, kind, created_at);
CREATE INDEX captures_by_match ON captures (match_key) WHERE match_key != '';
CREATE INDEX captures_by_superseded ON captures (supersedes) WHERE supersedes IS NOT NULL;
CREATE INDEX captures_by_origin ON captures (derived_from) WHERE derived_from IS NOT NULL;
CREATE INDEX captures_by_correction ON captures (superseded_by) WHERE superseded_by IS NOT NULL;
CREATE INDEX captures_by_kind ON captures (kind, created_at) WHERE kind IN ('note', 'proposal');
CREATE INDEX captures_pinned ON captures (created_at) WHERE pinned;

-- One row for each session. It goes with the session's last capture.
CREATE TABLE sessions (
    id         TEXT PRIMARY KEY,
    provider   TEXT NOT NULL,
    branch     TEXT NOT NULL,               -- the latest that is known
    started_at INTEGER NOT NULL,
    active_at  INTEGER NOT NULL,
    ended_at   INTEGER                      -- NULL while it runs, or if its host never said
);
CREATE INDEX sessions_by_time ON sessions (active_at);
CREATE INDEX sessions_by_branch ON sessions (branch, active_at);

-- The files that each tool result read or changed, from its provenance. A row goes with its capture.
CREATE TABLE files (
    capture INTEGER NOT NULL,
    path    TEXT NOT NULL,
    session TEXT NOT NULL,
    changed INTEGER NOT NULL,
    PRIMARY KEY (capture, path)
) WITHOUT ROWID;
CREATE INDEX files_by_session ON files (session, changed);

-- Each distinct piece of text, once, compressed with zlib. Its id is its key in the index and is never reused.
CREATE TABLE chunks (
    id     INTEGER PRIMARY KEY AUTOINCREMENT,
    digest BLOB NOT NULL UNIQUE,
    body   BLOB NOT NULL
);

-- Which chunks make up which capture. `created_at` is copied here to find a chunk's latest capture in one step.
CREATE TABLE pieces (
    capture    INTEGER NOT NULL,
    start      INTEGER NOT NULL,
    chunk      INTEGER NOT NULL,
    created_at INTEGER NOT NULL,
    talk       INTEGER NOT NULL,
    PRIMARY KEY (capture, start)
) WITHOUT ROWID;
CREATE INDEX pieces_by_chunk ON pieces (chunk, talk, created_at);

-- Chunks whose entry in the index is missing or out of date.
CREATE TABLE unindexed (chunk INTEGER PRIMARY KEY);

-- What was forgotten: hashes and a time, never text.
CREATE TABLE tombstones (
    id         TEXT PRIMARY KEY,
    kind       TEXT NOT NULL,
    match_key  TEXT NOT NULL,
    created_at INTEGER NOT NULL
) WITHOUT ROWID;
CREATE INDEX tombstones_by_match ON tombstones (match_key);

-- `documents`: how many the index held at its last commit. `rebuild`: 1 until it has been rebuilt.
-- `dropped`: captures that retention removed since the last rebuild.
CREATE TABLE counters (name TEXT PRIMARY KEY, value INTEGER NOT NULL) WITHOUT ROWID;
INSERT INTO counters VALUES ('documents', 0), ('rebuild', 0), ('dropped', 0);
