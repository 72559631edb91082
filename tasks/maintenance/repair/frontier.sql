-- Rows for the URLs that the frontier lacks, or whose latest request it does not know of. They have
-- no validators and are due, so the next crawl reads them whole, and judges them by its own rules.
WITH mentions AS (
    SELECT target_key AS key, any_value(target) AS url, min(l.role) AS role,
        bool_and(nofollow) AS nofollow, arg_min(c.url, c.fetched_at) AS discovered_from,
        min(c.fetched_at) AS discovered_at
    FROM stored.links l JOIN captures c USING (fetch_id) GROUP BY ALL
), wanted AS (
    SELECT key FROM last_requests a LEFT JOIN stored.frontier f USING (key)
    WHERE (f.visited_at IS NULL OR f.visited_at < a.fetched_at) AND NOT is_probe(key)
    UNION
    SELECT key FROM mentions ANTI JOIN stored.frontier USING (key)
), by_host AS (
    SELECT host_of(key) AS host, arg_min(seed, depth) AS seed FROM reached GROUP BY ALL
)
SELECT key,
    coalesce(f.url, p.url, a.url, m.url) AS url,
    host_of(key) AS host,
    domain_of(host_of(key)) AS domain,
    coalesce(a.role, f.role, m.role) AS role,
    coalesce(f.seed, p.seed, r.seed, h.seed) AS seed,
    coalesce(f.depth, r.depth, 1) AS depth,
    coalesce(f.hops, 0) AS hops,
    coalesce(f.discovered_from, if(r.depth = 0, NULL, m.discovered_from)) AS discovered_from,
    coalesce(f.discovered_at, least(m.discovered_at, a.fetched_at)) AS discovered_at,
    coalesce(f.score, getvariable('base_score')) AS score,
    f.hinted_at, f.change_rate, f.planning_rate,
    CASE
        WHEN a.key IS NULL THEN if(m.nofollow, 'skipped', 'queued')
        WHEN a.status = 410 OR a.misses >= 2 THEN 'gone'
        WHEN a.outcome IN ('failed', 'redirect') THEN a.outcome
        ELSE 'fetched'
    END AS state,
    if(a.key IS NULL AND m.nofollow, 'nofollow', a.reason) AS reason,
    a.error AS detail,
    (a.outcome IS NOT DISTINCT FROM 'failed')::INT AS failures,
    coalesce(a.misses, 0) AS misses,
    a.fetched_at AS visited_at,
    coalesce(a.fetched_at, if(m.nofollow, NULL, m.discovered_at)) AS next_visit_at,
    identity_of(a.location) AS redirects_to,
    c.fetch_id AS capture_id, c.url AS capture_url, c.fetched_at AS captured_at, c.payload_digest
FROM wanted
LEFT JOIN stored.frontier f USING (key)
LEFT JOIN stored.pages p USING (key)
LEFT JOIN last_requests a USING (key)
LEFT JOIN captures c USING (key)
LEFT JOIN mentions m USING (key)
LEFT JOIN reached r USING (key)
LEFT JOIN by_host h ON h.host = host_of(key)
