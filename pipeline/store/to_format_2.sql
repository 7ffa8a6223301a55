-- From store format 1 to 2: adds pins, derived memories, and the tables of sessions and files.
ALTER TABLE captures ADD COLUMN pinned INTEGER NOT NULL DEFAULT 0;
ALTER TABLE captures ADD COLUMN derived_from TEXT;
CREATE INDEX captures_by_origin ON captures (derived_from) WHERE derived_from IS NOT NULL;
CREATE INDEX captures_pinned ON captures (created_at) WHERE pinned;
CREATE TABLE sessions (
    id         TEXT PRIMARY KEY,
    provider   TEXT NOT NULL,
    branch     TEXT NOT NULL,
    started_at INTEGER NOT NULL,
    active_at  INTEGER NOT NULL,
    ended_at   INTEGER
);
CREATE INDEX sessions_by_time ON sessions (active_at);
CREATE INDEX sessions_by_branch ON sessions (branch, active_at);
CREATE TABLE files (
    capture INTEGER NOT NULL,
    path    TEXT NOT NULL,
    session TEXT NOT NULL,
    changed INTEGER NOT NULL,
    PRIMARY KEY (capture, path)
) WITHOUT ROWID;
CREATE INDEX files_by_session ON files (session, changed);
INSERT INTO sessions
    SELECT session, min(provider), '', min(created_at), max(created_at), NULL
    FROM captures WHERE session != '' GROUP BY session;
