-- The patterns that were postponed since a time, the largest first. `detail` starts with the path.
SELECT max(host || detail) AS pattern, count(*) AS urls
FROM stored.frontier
WHERE reason = 'junk' AND role = 'page' AND visited_at >= $since
GROUP BY host, split_part(detail, ': ', 1)
ORDER BY urls DESC, pattern LIMIT 20
