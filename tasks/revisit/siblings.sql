-- Update the frontier rows of a host's other pages, from `host_signals` about its visited
-- pages.
--
-- Pages of a site are often edited together. So when many of them have changed unexpectedly, the
-- rest rank higher under a budget. And when the host's sitemap or feed has missed a change, pages
-- that relied on it are planned as if it had never announced anything.
WITH pages AS NOT MATERIALIZED (
    FROM near.frontier SEMI JOIN host_signals USING (host)
    WHERE role = 'page' AND state = 'fetched' AND planning_rate IS NOT NULL
),
hosts AS MATERIALIZED (
    SELECT host, days, lost_trust, if(surprises > 0.03 * size, least(surprises / size, 1), 0) AS share
    FROM host_signals JOIN (SELECT host, count(*) AS size FROM pages GROUP BY host) USING (host)
    WHERE share > 0 OR lost_trust
),
bounds AS (
    SELECT host, max(fetched_at) AS seen_at, max(coalesce(min_days, $min_days)) AS min_days
    FROM visits GROUP BY host
),
others AS (
    SELECT p, min_days,
        epoch(seen_at - p.visited_at) / 86400 AS waited,
        lost_trust AND p.change_rate > p.planning_rate AS needs_polling,
        if(waited > 0.5, 0.8 * share / greatest(waited, days, 1), 0) AS added_rate
    FROM pages p JOIN hosts USING (host) JOIN bounds USING (host)
    WHERE p.key NOT IN (SELECT key FROM visits)
)
SELECT p.* REPLACE (
    if(needs_polling, p.change_rate, p.planning_rate) + added_rate AS planning_rate,
    if(needs_polling,
        least(p.next_visit_at,
            p.visited_at + to_seconds(86400 * greatest($changes / p.change_rate, min_days))),
        p.next_visit_at) AS next_visit_at
)
FROM others WHERE needs_polling OR added_rate > 0
