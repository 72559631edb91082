SELECT c.kind, c.url, c.host, now.title, was.text AS old, now.text AS new
FROM changes c
JOIN versions now USING (version_id)
LEFT JOIN versions was ON was.version_id = c.previous_version_id
WHERE c.seen_at >= $since
ORDER BY list_position(['new', 'changed', 'gone', 'back'], c.kind), c.url
