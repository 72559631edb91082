SELECT reason, min(url) AS url, arg_min(detail, url) AS detail
FROM frontier WHERE reason IN ('robots', 'trap') GROUP BY reason ORDER BY reason
