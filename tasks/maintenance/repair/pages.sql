-- The pages that are missing or may be behind: each one's history by `changes`, with the capture of
-- its version and the latest one that has been through extraction.
WITH history AS (
    SELECT key, arg_min(url, seen_at) AS url, arg_max(version_id, seen_at) AS version_id,
        arg_max(kind, seen_at) = 'gone' AS gone, min(seen_at) AS first_seen_at,
        arg_max_null(moved_to, seen_at) AS moved_to,
        CASE WHEN bool_and(hidden IS true) THEN '' END AS last_reported,
        max(seen_at) FILTER (version_id IS DISTINCT FROM previous_version_id) AS last_changed_at
    FROM stored.changes GROUP BY key
), settled AS MATERIALIZED (
    SELECT f.* FROM stored.fetches f
    LEFT JOIN (SELECT key, min(fetched_at) AS since FROM stored.pending GROUP BY key) q USING (key)
    WHERE f.role IN ('page', 'rendered') AND f.fetched_at < coalesce(q.since, 'infinity')
        AND f.fetch_id NOT IN (SELECT visit_id FROM stored.held WHERE state <> 'released')
), seen AS (
    SELECT key, max(fetched_at) AS asked_at,
        max(fetched_at) FILTER (outcome IN ('ok', 'unchanged', 'not_modified')) AS confirmed_at,
        arg_max(settled, fetched_at) FILTER (outcome IN ('ok', 'withheld')) AS latest
    FROM settled GROUP BY key
)
SELECT key, t.url, host_of(key) AS host, coalesce(p.seed, f.seed) AS seed, t.version_id,
    t.digest, t.details, t.stamps, t.reading, h.gone,
    least(p.first_seen_at, m.first_seen_at, h.first_seen_at) AS first_seen_at,
    coalesce(h.last_changed_at, t.fetched_at) AS last_changed_at,
    greatest(p.fetched_at, h.last_changed_at, t.fetched_at) AS fetched_at,
    s.confirmed_at, s.latest, c AS capture, p AS before, t.text <> '' AS has_text,
    h.moved_to, h.last_reported, r.body AS robots
FROM history h
JOIN stored.texts t USING (key, version_id)
LEFT JOIN stored.pages p USING (key)
LEFT JOIN stored.frontier f USING (key)
LEFT JOIN stored.fingerprints m USING (key)
LEFT JOIN seen s USING (key)
LEFT JOIN stored.fetches c ON c.fetch_id = t.version_id
LEFT JOIN stored.robots r ON r.origin = regexp_extract(h.key, '^\w+://[^/]+')
WHERE p.key IS NULL OR p.fetched_at < s.asked_at
