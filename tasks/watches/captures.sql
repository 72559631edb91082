-- The result of fetching each `asked` key, after following its redirects.
WITH RECURSIVE way AS (
    SELECT key AS asked, key, 0 AS hops FROM asked
    UNION ALL
    SELECT way.asked, f.redirects_to, way.hops + 1
    FROM way JOIN stored.frontier f USING (key)
    WHERE f.state = 'redirect' AND f.visited_at >= $since AND way.hops < 30
), ends AS (
    SELECT asked, arg_max(key, hops) AS key FROM way GROUP BY asked
)
SELECT ends.asked, f.capture_url, f.state, f.reason, f.detail, f.capture_id,
    coalesce(f.visited_at >= $since, false) AS is_fresh, f.digest IS NOT NULL AS has_body,
    c.warc_file, c.warc_offset, c.warc_length
FROM ends
LEFT JOIN stored.frontier f USING (key)
LEFT JOIN stored.fetches c ON c.fetch_id = f.capture_id
