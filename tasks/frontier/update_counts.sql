-- Update `counts` with the counts of rows written `since`. Such a row may have been counted before,
-- and rows that are no longer due are still counted, so take the greater number and not the sum.
SELECT slice, host, domain, category, max(urls) AS urls, max(ready_urls) AS ready_urls,
    max(ahead_of_plan) AS ahead_of_plan, max(tests_dates) AS tests_dates,
    min(work_at) AS work_at, max(score) AS score,
    max(priority) AS priority, min(due_at) AS due_at
FROM (FROM counts UNION ALL FROM since) WHERE host NOTNULL GROUP BY ALL
