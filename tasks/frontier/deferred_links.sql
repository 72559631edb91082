-- Each waiting key once, with its best link and the sum of the scores that its links passed on.
SELECT * REPLACE (
    sum(gain) OVER same_key AS gain,
    max(hinted_at) OVER same_key AS hinted_at,
    min(min_days) OVER same_key AS min_days,
    coalesce(
        max(nullif(action, 'button')) OVER same_key,
        if(bool_and(action IS NOT NULL) OVER same_key, 'button', NULL)
    ) AS action
)
FROM {waiting}
WINDOW same_key AS (PARTITION BY key)
QUALIFY 1 = row_number() OVER (
    PARTITION BY key
    ORDER BY coalesce(reason <> 'other_shard', false), reason = 'nofollow', depth, discovered_at
)
