SELECT reason, count(*) AS urls,
    max_by({'url': url, 'detail': detail}, coalesce(visited_at, discovered_at), 3) AS examples
FROM stored.frontier WHERE state IN ('failed', 'retry', 'gone') AND role = 'page'
GROUP BY reason ORDER BY urls DESC, reason
