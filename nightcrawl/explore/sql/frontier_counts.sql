SELECT state, reason, sum(urls)::BIGINT AS urls,
    sum(if(scheduled AND (next_visit_at <= $now OR state = 'queued'), urls, 0))::BIGINT AS due_now,
    sum(if(scheduled AND (next_visit_at <= $now + INTERVAL 1 DAY OR state = 'queued'), urls, 0))::BIGINT
        AS due_in_a_day,
    min(next_visit_at) FILTER (scheduled AND next_visit_at > $now) AS next_at,
    max(counted_at) AS counted_at
FROM {urls}
GROUP BY ALL ORDER BY urls DESC, state, reason
