-- The frontier rows `written`, with each page's next visit no later than its routine check.
WITH known AS NOT MATERIALIZED (
    FROM near.frontier SEMI JOIN uncounted USING (host)
    UNION ALL BY NAME
    FROM written ANTI JOIN uncounted USING (host)
),
{routine}
SELECT w.* REPLACE (
    if(role = 'page' AND state = 'fetched' AND NOT truthful AND (is_small OR junk IS NOT true),
        least(next_visit_at, visited_at + to_seconds(until_turn(key, visited_at, turns, $gap))),
        next_visit_at) AS next_visit_at
)
FROM written w LEFT JOIN routine USING (host)
