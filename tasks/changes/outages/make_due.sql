-- The frontier rows that are due at once: `wanted` keys, and the failures, redirects, sitemaps and
-- feeds of each site whose outage has `ended`. A `parking` page is skipped until a link names it.
WITH chosen AS (
    SELECT f.*, f.key IN (FROM parking) AS is_parking
    FROM near.frontier f
    LEFT JOIN ended e ON e.host = f.host AND starts_with(f.key, e.origin || '/')
    WHERE f.state NOT IN ('skipped', 'queued') AND (
        f.key IN (FROM wanted)
        OR f.visited_at >= e.since - INTERVAL 1 HOUR AND (f.state <> 'fetched' OR f.role <> 'page')
    )
)
SELECT * EXCLUDE (is_parking) REPLACE (
    CASE WHEN is_parking THEN 'skipped' ELSE 'queued' END AS state,
    CASE WHEN is_parking THEN 'out_of_scope' END AS reason,
    CASE WHEN is_parking THEN 'a site redirected to it only during an outage' END AS detail,
    CASE WHEN NOT is_parking THEN least(next_visit_at, $now) END AS next_visit_at
)
FROM chosen
