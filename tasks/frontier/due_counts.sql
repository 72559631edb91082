-- The `tallies`, with those of rows that have been written `since`. Such a row may have been
-- counted before, and one that is no longer due still is, so each number is the greater of the two.
SELECT slice, host, domain, lane, max(urls) AS urls, max(ripe) AS ripe, max(spare) AS spare,
    min(work_at) AS work_at, max(score) AS score, max(priority) AS priority
FROM (FROM tallies UNION ALL FROM since) GROUP BY ALL
