-- From store format 2 to 3: adds details, the times of marks, and the link to a correction.
ALTER TABLE captures ADD COLUMN details TEXT NOT NULL DEFAULT '';
ALTER TABLE captures ADD COLUMN hidden_at INTEGER NOT NULL DEFAULT 0;
ALTER TABLE captures ADD COLUMN pinned_at INTEGER NOT NULL DEFAULT 0;
ALTER TABLE captures ADD COLUMN superseded_by TEXT;
ALTER TABLE captures ADD COLUMN superseded_at INTEGER NOT NULL DEFAULT 0;
CREATE INDEX captures_by_correction ON captures (superseded_by) WHERE superseded_by IS NOT NULL;
CREATE INDEX captures_by_kind ON captures (kind, created_at) WHERE kind IN ('note', 'proposal');

-- Each derived table now has a counter of its own. Vectors are slow to make and have not changed, so they are kept.
INSERT OR REPLACE INTO counters SELECT 'derived vectors', 1 FROM counters WHERE name = 'derived' AND value = 2;
DELETE FROM counters WHERE name = 'derived';
