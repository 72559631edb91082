-- A URL is scheduled unless a rule has turned it down, or its seed is not active.
SELECT state, reason, count(*) AS urls,
    count(*) FILTER (scheduled AND (next_visit_at <= $now OR state = 'queued')) AS due_now,
    count(*) FILTER (
        scheduled AND (next_visit_at <= $now + INTERVAL 1 DAY OR state = 'queued')
    ) AS due_in_a_day,
    min(next_visit_at) FILTER (scheduled AND next_visit_at > $now) AS next_at
FROM (
    SELECT state, reason, next_visit_at,
        rules IS NULL AND seed IN (SELECT url FROM stored.seeds WHERE state = 'active') AS scheduled
    FROM stored.frontier
)
GROUP BY ALL ORDER BY urls DESC, state, reason
