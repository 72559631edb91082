-- The rows of `changes`, without those of copies, views, and lists that repeat another page's.
SELECT * FROM stored.changes c
WHERE hidden IS NOT true AND NOT EXISTS (
    FROM stored.exclusions e
    WHERE e.is_repeat AND e.key = c.key
        AND c.seen_at >= e.since AND c.seen_at < coalesce(e.until, 'infinity')
)
