-- The rows that bring `exclusions` up to date with `stored.gate` and the new `views`. In order:
-- periods that end, periods that begin, and the new digests of lists that stay in `documents`.
WITH judged AS (
    SELECT key, fetched_at, first_seen_at,
        o.since AS began, o.reason AS before, o.digest AS digest_before, o.is_repeat AS was_repeat,
        CASE
            WHEN excluded <> 'view' OR is_view ISNULL THEN excluded
            WHEN is_view THEN 'view'
        END AS after,
        if(after ISNULL, if(is_view ISNULL AND fetched_at < $since, o.digest, v.digest), NULL)
            AS digest_after
    FROM near.gate
    LEFT JOIN views v USING (key)
    LEFT JOIN (FROM near.exclusions WHERE until ISNULL) o USING (key)
    WHERE {judged}
),
differing AS MATERIALIZED (
    FROM judged WHERE after IS DISTINCT FROM before OR digest_after IS DISTINCT FROM digest_before
),
-- Do not report that a copy is gone, even if it has replaced its original since its last fetch.
repeats AS MATERIALIZED (
    SELECT key FROM near.exclusions e JOIN differing d USING (key)
    WHERE d.after = 'gone' AND e.is_repeat AND e.reason NOTNULL
        AND coalesce(e.until, 'infinity') > d.fetched_at
),
dated AS (
    SELECT d.*, key IN (FROM repeats) AS is_repeat, greatest(
        began + INTERVAL 1 MICROSECOND,
        least(c.seen_at, if(fetched_at >= $since, fetched_at, $now))
    ) AS moment
    FROM differing d LEFT JOIN (
        SELECT key, min(seen_at) AS seen_at FROM near.changes
        WHERE list_contains($run_ids, run_id) AND seen_at >= $changes_from GROUP BY key
    ) c USING (key)
)
SELECT key, began AS since, moment AS until, before AS reason, digest_before AS digest,
    was_repeat AS is_repeat, false AS has_left
FROM dated WHERE began NOTNULL
UNION ALL
SELECT key, moment, NULL, after, NULL, is_repeat OR after IN ('duplicate', 'view'),
    before ISNULL AND first_seen_at < $since AND NOT is_repeat
FROM dated WHERE after NOTNULL
UNION ALL
SELECT key, greatest(moment, fetched_at + INTERVAL 1 MICROSECOND), NULL, NULL, digest_after, true, false
FROM dated WHERE digest_after NOTNULL
