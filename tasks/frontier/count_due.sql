-- How many URLs are due, by slice, host and category. Continues due.sql.
SELECT slice, host, domain, category, count(*) AS urls,
    count(*) FILTER (retry_at IS NULL) AS ready_urls,
    count(*) FILTER (ahead_of_plan) AS ahead_of_plan,
    min(coalesce(retry_at, $now)) AS work_at,
    max(score) AS score,
    max(priority) AS priority
FROM due GROUP BY ALL
