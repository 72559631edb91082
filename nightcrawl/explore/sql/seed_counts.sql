SELECT count(*) FILTER (state = 'active') AS active, count(*) FILTER (state = 'paused') AS paused
FROM seeds
