-- How many URLs are due, by slice, host and category. Continues due.sql.
-- With $with_later, each slice's URLs that are due later give a row that has no host.
SELECT slice, if(is_due, host, NULL) AS host, if(is_due, domain, NULL) AS domain,
    if(is_due, category, NULL) AS category, count(*) AS urls,
    count(*) FILTER (retry_at IS NULL) AS ready_urls,
    count(*) FILTER (ahead_of_plan) AS ahead_of_plan,
    count(*) FILTER (tests_dates) AS tests_dates,
    min(coalesce(retry_at, $now)) AS work_at,
    max(score) AS score,
    max(priority) AS priority,
    min(due_at) AS due_at
FROM due GROUP BY ALL
