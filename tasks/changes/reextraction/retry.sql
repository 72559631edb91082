-- Failed rows of the queue with tries left, but no body that a later capture has superseded.
SELECT x.* REPLACE (
    -- A page's first capture is its version even without text. Reading it again is no change.
    CASE WHEN x.sight = 'body' AND p.version_id = x.fetch_id THEN 'again' ELSE x.sight END AS sight,
    CASE WHEN x.sight = 'body' AND p.version_id = x.fetch_id THEN false ELSE x.repeat END AS repeat,
    -- Visits since then have found the same body.
    CASE WHEN x.sight = 'body' AND p.version_id <> x.fetch_id
        THEN greatest(x.fetched_at, p.fetched_at) ELSE x.fetched_at END AS fetched_at
)
FROM stored.extract_failures x
JOIN stored.frontier f ON f.key = x.key
LEFT JOIN stored.pages p ON p.key = x.key
ANTI JOIN stored.pending q ON q.key = x.key
WHERE x.failure NOTNULL AND x.tries < $tries
    AND (x.warc_file NOTNULL OR x.sight NOT IN ('body', 'again', 'latest', 'confirmed'))
    AND (x.sight NOT IN ('body', 'latest', 'confirmed')
        OR (f.capture_id = x.fetch_id AND f.state <> 'gone'))
ORDER BY x.fetched_at
