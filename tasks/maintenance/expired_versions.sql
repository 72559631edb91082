-- The last change before the cutoff stays, with its version: it is how the page stood then.
CREATE OR REPLACE TEMP TABLE expired_changes AS
SELECT key AS old_key, seen_at AS old_seen_at FROM stored.changes
WHERE seen_at < getvariable('cutoff')
QUALIFY seen_at < max(seen_at) OVER (PARTITION BY key);

CREATE OR REPLACE TEMP TABLE expired_versions AS
SELECT version_id FROM stored.texts WHERE fetched_at < getvariable('cutoff')
EXCEPT
SELECT version_id FROM stored.pages
EXCEPT
SELECT fetch_id FROM stored.pending
EXCEPT
SELECT version_id FROM stored.changes
ANTI JOIN expired_changes ON key = old_key AND seen_at = old_seen_at
