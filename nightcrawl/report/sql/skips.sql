SELECT reason, count(*) AS urls, min_by({'url': url, 'detail': detail}, url, 2) AS examples
FROM stored.frontier WHERE state = 'skipped' AND reason <> 'trap' AND role = 'page'
GROUP BY reason ORDER BY urls DESC, reason
