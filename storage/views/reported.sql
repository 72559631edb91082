-- The rows of `changes`. A copy or a view only repeats what another page's row tells.
SELECT * FROM stored.changes c
WHERE hidden IS NOT true AND NOT EXISTS (
    FROM stored.exclusions e
    WHERE e.is_repeat AND e.key = c.key
        AND c.seen_at >= e.since AND c.seen_at < coalesce(e.until, 'infinity')
)
