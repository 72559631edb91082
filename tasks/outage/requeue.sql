-- The frontier rows that are due at once: `wanted` keys, and what an outage in `ended` has cost,
-- which is its site's failures, redirects and listings. A `stand_in` waits for a link to name it.
WITH chosen AS (
    SELECT f.*, f.key IN (FROM stand_ins) AS stand_in
    FROM stored.frontier f
    LEFT JOIN ended e ON e.host = f.host AND starts_with(f.key, e.origin || '/')
    WHERE f.state NOT IN ('skipped', 'queued') AND (
        f.key IN (FROM wanted)
        OR f.visited_at >= e.since - INTERVAL 1 HOUR AND (f.state <> 'fetched' OR f.role <> 'page')
    )
)
SELECT * EXCLUDE (stand_in) REPLACE (
    CASE WHEN stand_in THEN 'skipped' ELSE 'queued' END AS state,
    CASE WHEN stand_in THEN 'out_of_scope' END AS reason,
    CASE WHEN stand_in THEN 'a site redirected to it only during an outage' END AS detail,
    CASE WHEN NOT stand_in THEN least(next_visit_at, $now) END AS next_visit_at
)
FROM chosen
