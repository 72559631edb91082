-- A page, then some of the copies in its cluster of near-duplicates.
WITH chosen AS MATERIALIZED (
    SELECT $key AS key
    UNION
    (
        SELECT key FROM stored.fingerprints
        WHERE key <> $key
            AND kept_key = coalesce((SELECT kept_key FROM stored.fingerprints WHERE key = $key), $key)
        ORDER BY key LIMIT $copies
    )
)
SELECT md5(p.key), p.url, coalesce(t.title, ''), coalesce(t.text, ''), p.duplicate_of
FROM stored.gate p
SEMI JOIN chosen c ON c.key = p.key
JOIN stored.texts t USING (version_id)
ORDER BY p.key <> $key, p.key
