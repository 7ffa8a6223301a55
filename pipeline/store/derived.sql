-- Tables that `ingest/derive.py` works out from those of `schema.sql`. They hold nothing of their own: when `VERSION` in
-- `derived.py` changes, they are dropped and filled again, so they need no migration.

-- What has to be worked out again. `what` is "talk", "tools" or "gone" for a session, "note" for a note's id,
-- and "text" for any memory's.
CREATE TABLE stale (what TEXT NOT NULL, key TEXT NOT NULL, since INTEGER NOT NULL, PRIMARY KEY (what, key)) WITHOUT ROWID;
CREATE VIEW changes AS SELECT '' AS id, '' AS kind, '' AS session, 0 AS created_at;
CREATE TRIGGER mark_stale INSTEAD OF INSERT ON changes WHEN new.kind IN ('note', 'turn', 'tool_result') BEGIN
    INSERT INTO stale VALUES (
        CASE new.kind WHEN 'note' THEN 'note' WHEN 'turn' THEN 'talk' ELSE 'tools' END,
        CASE new.kind WHEN 'note' THEN new.id ELSE new.session END,
        new.created_at
    ) ON CONFLICT (what, key) DO UPDATE SET since = min(since, excluded.since);
END;
CREATE TRIGGER mark_text INSTEAD OF INSERT ON changes WHEN new.id != '' AND new.kind != 'tool_call' BEGIN
    INSERT INTO stale VALUES ('text', new.id, 0) ON CONFLICT (what, key) DO NOTHING;
END;
CREATE TRIGGER capture_added AFTER INSERT ON captures BEGIN
    INSERT INTO changes VALUES (new.id, new.kind, new.session, new.created_at);
END;
CREATE TRIGGER capture_changed AFTER UPDATE ON captures
WHEN old.hidden != new.hidden OR old.provenance != new.provenance OR old.digest != new.digest BEGIN
    INSERT INTO changes VALUES (old.id, old.kind, old.session, old.created_at), (new.id, new.kind, new.session, new.created_at);
END;
CREATE TRIGGER capture_removed AFTER DELETE ON captures BEGIN
    INSERT INTO changes VALUES (old.id, old.kind, old.session, old.created_at);
END;
CREATE TRIGGER file_removed AFTER DELETE ON files WHEN old.changed BEGIN
    INSERT INTO changes VALUES ('', 'turn', old.session, 0);
END;
CREATE TRIGGER session_removed AFTER DELETE ON sessions BEGIN
    INSERT INTO stale VALUES ('gone', old.id, 0) ON CONFLICT (what, key) DO NOTHING;
END;

-- Each session's conversation as a vector: its terms, compressed, and the strength of each, in a byte.
-- `length` is the vector's, as of when there were `among` sessions.
CREATE TABLE session_terms (
    session   TEXT PRIMARY KEY,
    among     INTEGER NOT NULL,
    length    REAL NOT NULL,
    strengths BLOB NOT NULL,
    terms     BLOB NOT NULL
);
CREATE INDEX session_terms_by_age ON session_terms (among);
-- How many sessions have each term. The term "" counts them all.
CREATE TABLE terms (term TEXT PRIMARY KEY, sessions INTEGER NOT NULL) WITHOUT ROWID;

-- The first and the last turn that did real work, for each session and branch. `opening` is a hash of the first prompt.
CREATE TABLE work (
    session   TEXT NOT NULL,
    branch    TEXT NOT NULL,
    first     TEXT NOT NULL,
    last      TEXT NOT NULL,
    opening   TEXT NOT NULL,
    active_at INTEGER NOT NULL,
    PRIMARY KEY (session, branch)
) WITHOUT ROWID;
CREATE INDEX work_by_branch ON work (branch, active_at);
CREATE INDEX work_by_time ON work (active_at);

-- Errors that were solved. `signature` is a hash; `failure` and `steps` are ids, the latter with spaces between.
CREATE TABLE fixes (
    session   TEXT NOT NULL,
    failed_at INTEGER NOT NULL,
    signature TEXT NOT NULL,
    failure   TEXT NOT NULL,
    steps     TEXT NOT NULL,
    solved_at INTEGER NOT NULL,
    PRIMARY KEY (session, failed_at, signature, failure)
) WITHOUT ROWID;
CREATE INDEX fixes_by_signature ON fixes (signature, solved_at);

-- The files that notes name, as hashes.
CREATE TABLE noted_files (note TEXT NOT NULL, file TEXT NOT NULL, noted_at INTEGER NOT NULL, PRIMARY KEY (note, file)) WITHOUT ROWID;
CREATE INDEX noted_files_by_file ON noted_files (file);
CREATE INDEX noted_files_by_time ON noted_files (noted_at);

INSERT INTO changes SELECT id, kind, session, created_at FROM captures;
