-- How many URLs are due, by slice, host and category. Continues due.sql.
SELECT slice, host, domain, lane, count(*) AS urls,
    count(*) FILTER (retry_at IS NULL) AS ripe,
    count(*) FILTER (spare) AS spare,
    min(coalesce(retry_at, $now)) AS work_at,
    max(score) AS score,
    max(priority) AS priority
FROM due GROUP BY ALL
