-- Rows of the queue that read the versions in `wanted` again. A page's current version is read from
-- the last capture that was found to have its text: under another reading the first may differ,
-- and that would look like a change at the next visit.
WITH versions AS (
    SELECT t.version_id, t.key, t.url, t.fetched_at, t.content_type, t.warc_file, t.warc_offset,
        t.warc_length, p.host, p.seed, t.version_id = p.version_id AS is_current,
        p.last_changed_at AS since, p.fetched_at AS until
    FROM near.texts t SEMI JOIN wanted USING (version_id) JOIN near.pages p USING (key)
), captures AS (
    SELECT version_id, fetched_at, content_type, warc_file, warc_offset, warc_length
    FROM versions WHERE warc_file NOTNULL
    UNION ALL
    SELECT v.version_id, c.fetched_at, c.content_type, c.warc_file, c.warc_offset, c.warc_length
    FROM near.fetches c JOIN versions v USING (key)
    WHERE v.is_current AND c.outcome = 'ok' AND c.warc_file NOTNULL AND c.role IN ('page', 'rendered')
        AND c.fetched_at BETWEEN v.since AND v.until
        AND c.fetch_id NOT IN (SELECT fetch_id FROM stored.held WHERE state <> 'released')
        AND c.fetch_id NOT IN (SELECT fetch_id FROM stored.extract_failures WHERE failure NOTNULL)
)
SELECT DISTINCT ON (version_id)
    version_id AS fetch_id, v.key, v.url, v.host, 'page' AS role, v.seed, v.fetched_at,
    'again' AS sight, c.content_type, c.warc_file, c.warc_offset, c.warc_length
FROM versions v JOIN captures c USING (version_id)
ORDER BY c.fetched_at DESC
