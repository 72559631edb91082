-- What became of each seed, or of the URL that it redirects to. The columns are those of `Seed`.
-- There may be millions, so only 20 with a problem are listed. The rest are grouped by state.
WITH seeds AS NOT MATERIALIZED (
    SELECT url, if(state = 'fetched', NULL, detail) AS problem,
        coalesce(reason IN (
            'dns', 'connection', 'tls', 'proxy', 'timeout', 'robots_unreachable', 'private_address'
        ), false) AS unreached,
        capture_id IS NOT NULL AS captured,
        discovered_at >= $started_at AS new,
        reason IS NOT DISTINCT FROM 'other_shard' AS elsewhere
    FROM near.frontier
    WHERE state <> 'redirect' AND hash(key) IN (SELECT hash(key) FROM starts)
),
firsts AS (
    SELECT url AS shown FROM seeds WHERE problem IS NOT NULL ORDER BY elsewhere, url LIMIT 20
)
SELECT min(url) AS url, arg_min(problem, url) AS problem, unreached, captured, new, elsewhere,
    count(*) AS count
FROM seeds LEFT JOIN firsts ON shown = url
GROUP BY shown, seeds.problem IS NULL, unreached, captured, new, elsewhere
ORDER BY elsewhere, url
