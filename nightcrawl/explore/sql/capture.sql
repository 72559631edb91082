-- A URL's last good answer by a given time. An error never stands for the page.
FROM stored.fetches
WHERE key = $key AND fetched_at <= $at AND outcome NOT IN ('failed', 'skipped')
ORDER BY fetched_at DESC LIMIT 1
