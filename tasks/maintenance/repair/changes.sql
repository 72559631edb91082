-- The changes that the versions and the pages imply, and that are not recorded.
WITH versions AS (
    SELECT t.key, t.url, t.fetched_at AS seen_at, t.version_id,
        lag(t.version_id) OVER (PARTITION BY t.key ORDER BY t.fetched_at) AS previous_version_id,
        if(previous_version_id IS NULL AND t.fetched_at <= coalesce(p.first_seen_at, 'infinity'),
            'new', 'changed') AS kind
    FROM stored.texts t LEFT JOIN stored.pages p USING (key)
), departures AS (
    SELECT p.key, p.url, max(c.fetched_at) FILTER (c.place = 2 OR c.place = 1 AND c.status = 410)
            AS seen_at,
        p.version_id, p.version_id AS previous_version_id, 'gone' AS kind
    FROM stored.pages p JOIN (
        SELECT key, f.fetched_at, f.status,
            row_number() OVER (PARTITION BY key ORDER BY f.fetched_at) AS place
        FROM stored.fetches f JOIN stored.pages q USING (key)
        WHERE f.reason = 'not_found' AND f.fetched_at > q.fetched_at
        QUALIFY place = 1 OR first(f.status) OVER (PARTITION BY key ORDER BY f.fetched_at) <> 410
    ) c USING (key)
    WHERE p.gone AND NOT EXISTS (
        FROM stored.changes g WHERE g.key = p.key AND g.kind = 'gone' AND g.seen_at > p.fetched_at
    )
    GROUP BY ALL
), moves AS (
    SELECT key, p.url, min(f.fetched_at) AS seen_at, p.version_id,
        p.version_id AS previous_version_id, 'gone' AS kind
    FROM stored.pages p JOIN stored.fetches f USING (key)
    WHERE p.moved_to NOTNULL AND f.fetched_at > p.fetched_at AND f.outcome IN ('ok', 'redirect')
    GROUP BY ALL
), returns AS (  -- to a text that the page had before
    SELECT p.key, p.url, p.last_changed_at AS seen_at, p.version_id,
        arg_max(v.version_id, v.seen_at) AS previous_version_id, 'changed' AS kind
    FROM stored.pages p JOIN versions v USING (key)
    GROUP BY ALL
    HAVING max(v.seen_at) < p.last_changed_at
        AND arg_max(v.version_id, v.seen_at) <> p.version_id
)
SELECT i.*, host_of(i.key) AS host, f.run_id, p.last_reported = '' AS hidden,
    if(i.kind = 'gone', p.moved_to, NULL) AS moved_to
FROM (
    FROM versions ANTI JOIN (
        FROM stored.changes WHERE version_id IS DISTINCT FROM previous_version_id
    ) USING (key, version_id)
    UNION ALL BY NAME FROM departures
    UNION ALL BY NAME FROM moves ANTI JOIN stored.changes USING (key, seen_at)
    UNION ALL BY NAME FROM returns ANTI JOIN stored.changes USING (key, seen_at)
) i
LEFT JOIN stored.pages p ON p.key = i.key
LEFT JOIN stored.fetches f ON f.key = i.key AND f.fetched_at = i.seen_at AND f.role <> 'robots'
WHERE i.seen_at NOTNULL
