-- The frontier rows `written`, and those of the `spared` hosts, whose dates have just proved
-- truthful. Their pages that waited for a routine check go back to their own plans.
WITH unwritten AS (
    FROM near.frontier SEMI JOIN spared USING (host) ANTI JOIN written USING (key)
),
revised AS (
    SELECT f.*, p.planned_at, coalesce(
        host IN (FROM spared) AND role = 'page' AND state = 'fetched' AND next_visit_at < planned_at
            AND NOT coalesce(hinted_at > f.visited_at, false)
            -- A check is a whole number of gaps after a visit. Other times have other reasons.
            AND epoch_us(next_visit_at) > epoch_us(f.visited_at)
            AND (epoch_us(next_visit_at) - epoch_us(f.visited_at)) % ($gap * 1e6)::BIGINT = 0,
        false) AS is_check
    FROM (FROM unwritten UNION ALL BY NAME FROM written) f
    LEFT JOIN (SELECT key, visited_at, planned_at FROM near.estimates) p USING (key, visited_at)
)
SELECT * REPLACE (if(is_check, planned_at, next_visit_at) AS next_visit_at)
FROM revised WHERE is_check OR key IN (SELECT key FROM written)
