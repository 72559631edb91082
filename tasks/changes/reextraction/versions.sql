-- Rows of the queue that read the versions in `wanted` again, each from its own capture.
-- A page's current version is followed by the latest capture that was taken for that version. Read
-- the new way the two may differ, and that must not look like a change at the next visit.
WITH versions AS MATERIALIZED (
    SELECT t.version_id, t.key, t.url, t.fetched_at, t.content_type, t.warc_file, t.warc_offset,
        t.warc_length, p.host, p.seed, t.version_id = p.version_id AS is_current,
        p.last_changed_at AS since, p.fetched_at AS until
    FROM near.texts t SEMI JOIN wanted USING (version_id) JOIN near.pages p USING (key)
), latest AS MATERIALIZED (
    SELECT v.version_id, c.fetch_id, v.key, v.url, v.host, v.seed, c.fetched_at, c.content_type,
        c.warc_file, c.warc_offset, c.warc_length
    FROM near.fetches c JOIN versions v USING (key)
    WHERE v.is_current AND c.outcome = 'ok' AND c.warc_file NOTNULL AND c.role IN ('page', 'rendered')
        AND c.fetched_at > v.fetched_at AND c.fetched_at <= v.until AND c.fetch_id <> v.version_id
        AND c.fetched_at >= v.since  -- if it has come back to this version, not those in between
        AND c.fetch_id NOT IN (SELECT fetch_id FROM stored.held WHERE state <> 'released')
        AND c.fetch_id NOT IN (SELECT fetch_id FROM stored.extract_failures WHERE failure NOTNULL)
    QUALIFY row_number() OVER (PARTITION BY v.key ORDER BY c.fetched_at DESC) = 1
), last_changes AS (
    SELECT key, max(seen_at) AS seen_at FROM near.changes SEMI JOIN latest USING (key) GROUP BY key
)
SELECT *, 'page' AS role FROM (
    SELECT * EXCLUDE (is_current, since, until), version_id AS fetch_id, 'again' AS sight,
        version_id IN (SELECT version_id FROM latest) AS repeat
    FROM versions WHERE warc_file NOTNULL
    UNION ALL BY NAME
    -- If it becomes a version, that must come last in the page's history.
    SELECT * EXCLUDE (seen_at)
        REPLACE (greatest(fetched_at, seen_at + INTERVAL 1 MICROSECOND) AS fetched_at),
        'latest' AS sight
    FROM latest LEFT JOIN last_changes USING (key)
)
ORDER BY version_id, sight
