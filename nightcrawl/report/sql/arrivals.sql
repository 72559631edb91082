-- The latest pages to appear, and the latest to go.
WITH chosen AS MATERIALIZED (
    (FROM stored.reported
        WHERE kind IN ('new', 'back') ORDER BY seen_at DESC LIMIT 7)
    UNION ALL (FROM stored.reported
        WHERE kind = 'gone' ORDER BY seen_at DESC LIMIT 3)
)
SELECT c.kind, c.url, c.seen_at, t.title
FROM chosen c JOIN stored.texts t USING (version_id) ORDER BY c.seen_at DESC
