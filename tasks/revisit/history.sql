-- Each visit beside what was known of its page. A replayed visit, or one that cannot be compared
-- with an earlier one, covers no days and so teaches nothing.
WITH known AS (
    FROM stored.estimates SEMI JOIN new_visits USING (key)
),
timed AS (
    SELECT
        new_visits.*,
        known.* EXCLUDE (key, score),
        CASE
            WHEN changed IS NOT NULL AND fetched_at > visited_at
                THEN (epoch_us(fetched_at) - epoch_us(visited_at)) / 86400e6
            ELSE 0
        END AS days
    FROM new_visits LEFT JOIN known USING (key)
)
SELECT
    key,
    host,
    greatest(fetched_at, visited_at) AS visited_at,
    days,
    evidence,
    coalesce(changed, false) AS changed,
    coalesce(days > 0 AND hinted_at > visited_at, false) AS hinted,
    coalesce(watched_days, 0) + days AS watched_days,
    -- Any page yields new links on its first visit; only revisits show that it keeps doing so.
    coalesce(link_visits, 0) * if(days > 0, $link_memory, 1)
        + if(days > 0 AND new_links > 0, 1, 0) AS link_visits,
    coalesce(link_days, 0) * if(days > 0, $link_memory, 1) + days AS link_days,
    greatest(if(isfinite(score::DOUBLE), score::DOUBLE, 1), 1e-6) AS score,
    coalesce(min_days::DOUBLE, $min_days) AS min_days,
    coalesce(max_days::DOUBLE, $max_days) AS max_days,
    -- Random enough, and the same however the visits are batched.
    (hash(key || epoch_us(fetched_at)) % 1000000 + 0.5) / 1e6 AS luck
FROM timed
ORDER BY key
