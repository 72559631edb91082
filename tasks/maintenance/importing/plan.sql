-- The copied captures of pages as visits, numbered in order of time. `sight` is what each tells the
-- extraction queue. A visit that the store had before is here too, if it comes after an imported
-- one and takes the page's text away: then there may have been no page for it to act on.
CREATE OR REPLACE TEMP TABLE planned AS
WITH copied AS (
    SELECT key, min(fetched_at) AS since FROM stored.imports WHERE state = 'copied' GROUP BY key
), log AS (
    SELECT fetch_id, f.key, f.url, host, status, outcome, reason, error, location, refers_to, since,
        digest, etag, last_modified, canonical, noindex, noai, seed,
        state IS NOT DISTINCT FROM 'copied' AS is_new,
        outcome IN ('ok', 'unchanged', 'not_modified', 'withheld') AS has_body,
        -- WARC 1.0 gives whole seconds, and two visits of a page must not have the same time.
        f.fetched_at + to_microseconds(row_number() OVER (
            PARTITION BY f.key, f.fetched_at ORDER BY source, source_offset
        ) - 1) AS fetched_at
    FROM stored.fetches f JOIN copied USING (key) LEFT JOIN stored.imports USING (fetch_id)
    WHERE role = 'page' AND outcome <> 'skipped'
        AND fetch_id NOT IN (SELECT visit_id FROM stored.held WHERE state <> 'released')
), compared AS (
    SELECT *,
        lag(digest) OVER by_time AS last_digest,
        coalesce(bool_or(has_body) OVER before, false) AS repeat,
        reason = 'not_found' AND lag(reason) OVER by_time = 'not_found' AS is_missed_again,
        fetched_at < max(fetched_at) FILTER (has_body AND NOT is_new) OVER (PARTITION BY key)
            AS is_superseded
    FROM log
    WINDOW by_time AS (PARTITION BY key ORDER BY fetched_at),
        before AS (by_time ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING)
), visits AS (
    SELECT *, CASE
        WHEN repeat AND (status = 410 OR is_missed_again) THEN 'gone'
        WHEN repeat AND outcome = 'redirect' AND status IN (200, 301, 308) THEN 'moved'
        WHEN outcome = 'withheld' THEN 'withheld'
        WHEN is_new AND has_body THEN if(digest = last_digest, 'same', 'body')
    END AS sight
    FROM compared WHERE is_new OR (sight NOTNULL AND fetched_at > since)
)
SELECT v.*, c.fetch_id AS capture_id, c.url AS capture_url, c.fetched_at AS captured_at,
    c.payload_digest, c.content_type, c.warc_file, c.warc_offset, c.warc_length,
    row_number() OVER (ORDER BY v.fetched_at, v.key) AS number
FROM visits v JOIN stored.fetches c ON c.fetch_id = coalesce(v.refers_to, v.fetch_id)
ORDER BY number
