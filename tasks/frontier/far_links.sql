-- Each waiting key once, with its best link and the sum of the scores that its links passed on.
SELECT * REPLACE (
    sum(gain) OVER ways AS gain,
    max(hinted_at) OVER ways AS hinted_at,
    min(min_days) OVER ways AS min_days,
    coalesce(
        max(nullif(action, 'button')) OVER ways,
        if(bool_and(action IS NOT NULL) OVER ways, 'button', NULL)
    ) AS action
)
FROM {waiting}
WINDOW ways AS (PARTITION BY key)
QUALIFY 1 = row_number() OVER (
    PARTITION BY key
    ORDER BY coalesce(reason <> 'other_shard', false), reason = 'nofollow', depth, discovered_at
)
