-- The URLs that a run wants now, or will retry shortly. Other queries continue from here.
-- Whether a URL belongs to the run is judged loosely; its lease applies the exact rules.
WITH asked AS NOT MATERIALIZED (
    FROM stored.frontier
    WHERE bucket BETWEEN $first_bucket AND $last_bucket
        AND ($every_host OR host IN (FROM hosts_given))
),
due AS NOT MATERIALIZED (
    SELECT f.key, f.host, f.domain, f.bucket, f.score,
        CASE
            WHEN f.role = 'requisite' THEN 'requisite'
            WHEN f.role <> 'page' THEN 'listing'
            WHEN f.capture_id IS NULL THEN 'discovery'
            ELSE 'revisit'
        END AS lane,
        (epoch($now) - epoch(coalesce(f.visited_at, f.discovered_at))) / 86400 AS days,
        CASE
            WHEN f.capture_id IS NULL THEN f.score * (1 + days)  -- waiting raises it: none starves
            WHEN days > $max_days THEN 1e9 + days
            ELSE visit_value(f.score, f.planning_rate, days)
        END / (1 + f.failures) ** 2 AS priority,
        if(f.state = 'retry' AND f.next_visit_at > $now
            AND NOT coalesce(f.visited_at < $refresh_before, false), f.next_visit_at, NULL
        ) AS retry_at
    FROM asked f
    LEFT JOIN domains d USING (domain)
    WHERE f.next_visit_at IS NOT NULL
        AND f.rules IS DISTINCT FROM coalesce(d.rules, $general_rules)
        AND CASE
            WHEN f.visited_at IS NULL OR f.visited_at < $refresh_before THEN true
            WHEN f.state = 'retry' THEN f.next_visit_at <= $retry_by
            WHEN f.state = 'queued' OR f.rules IS NOT NULL AND f.capture_id IS NULL THEN true
            WHEN f.visited_at >= $started_at THEN false  -- once a run is enough
            WHEN f.state = 'skipped' THEN f.next_visit_at <= $now
            -- A page fetched at 02:30 must not be missed by tomorrow's run at 02:00.
            ELSE epoch(f.next_visit_at)
                - least((epoch(f.next_visit_at) - epoch(f.visited_at)) / 2, $early) <= epoch($now)
        END
        AND CASE
            WHEN f.seed IN (SELECT seed FROM seeds_given) OR f.key IN (SELECT key FROM starts)
                THEN true
            ELSE len(list_filter(d.prefixes, lambda prefix: starts_with(f.key, prefix))) > 0
        END
)
