-- The periods that end or begin, to bring `exclusions` level with the gate and the new `views`.
WITH judged AS (
    SELECT key, fetched_at, first_seen_at,
        o.since AS began, o.reason AS before, o.digest AS digest_before, o.is_repeat AS was_repeat,
        CASE
            WHEN excluded <> 'view' OR is_view ISNULL THEN excluded
            WHEN is_view THEN 'view'
        END AS after,
        if(after ISNULL, if(is_view ISNULL AND fetched_at < $since, o.digest, v.digest), NULL)
            AS digest_after
    FROM stored.gate
    LEFT JOIN views v USING (key)
    LEFT JOIN (FROM stored.exclusions WHERE until ISNULL) o USING (key)
),
differing AS MATERIALIZED (
    FROM judged WHERE after IS DISTINCT FROM before OR digest_after IS DISTINCT FROM digest_before
),
-- A copy that goes is no news, even if it has stood in for its original since it was last seen.
repeats AS MATERIALIZED (
    SELECT key FROM stored.exclusions e JOIN differing d USING (key)
    WHERE d.after = 'gone' AND e.is_repeat AND e.reason NOTNULL
        AND coalesce(e.until, 'infinity') > d.fetched_at
),
dated AS (
    SELECT d.*, key IN (FROM repeats) AS is_repeat, greatest(
        began + INTERVAL 1 MICROSECOND,
        least(c.seen_at, if(fetched_at >= $since, fetched_at, $now))
    ) AS moment
    FROM differing d LEFT JOIN (
        SELECT key, min(seen_at) AS seen_at FROM stored.changes
        WHERE list_contains($run_ids, run_id) GROUP BY key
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
