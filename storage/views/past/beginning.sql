-- The first capture, and the time before which retention has dropped history. Older releases did
-- not record their cutoff, but a page that has lost rows of `changes` no longer begins as new.
WITH oldest AS (
    SELECT key, min(seen_at) AS seen_at, arg_min(kind, seen_at) AS kind
    FROM stored.changes GROUP BY key
)
SELECT
    least((SELECT min(fetched_at) FROM stored.fetches), (SELECT min(first_seen_at) FROM stored.pages)),
    greatest(
        (SELECT max(cutoff) FROM stored.cutoffs),
        (
            SELECT max(seen_at) FROM oldest JOIN stored.pages USING (key)
            WHERE kind <> 'new' AND seen_at > first_seen_at
        )
    )
