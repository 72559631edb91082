SELECT host AS reason, count(*) AS urls, min_by({'url': url, 'detail': detail}, url, 2) AS examples
FROM stored.frontier WHERE reason = 'trap'
GROUP BY host ORDER BY urls DESC, host LIMIT 8
