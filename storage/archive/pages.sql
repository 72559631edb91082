-- Each page at its last good capture in the export, under the title it had then.
WITH latest AS (
    SELECT key, arg_max(url, fetched_at) AS url, max(fetched_at) AS fetched_at
    FROM captures
    WHERE role = 'page' AND outcome IN ('ok', 'unchanged', 'not_modified')
    GROUP BY key
)
SELECT json_object(
    'id', md5(l.key),
    'url', l.url,
    'ts', strftime(l.fetched_at, '%Y-%m-%dT%H:%M:%SZ'),
    'title', coalesce(nullif(t.title, ''), l.url)
)
FROM latest l
ASOF LEFT JOIN stored.changes c ON c.key = l.key AND c.seen_at <= l.fetched_at
LEFT JOIN stored.texts t ON t.version_id = c.version_id
ORDER BY l.url
