-- Each visit with the stored estimates for its page. A replayed visit, or a visit that cannot be
-- compared with an earlier one, has `days` = 0 and so changes no estimate.
WITH known AS (
    SELECT * RENAME (hinted_at AS hinted_before) FROM near.estimates
    SEMI JOIN new_visits USING (key)
),
past AS (
    SELECT key, max(fetched_at) AS last_at, sum(days) AS past_days,
        list({days: days, changed: changed} ORDER BY fetched_at)[-100:] AS past
    FROM earlier GROUP BY key
),
timed AS (
    SELECT
        new_visits.*,
        known.* EXCLUDE (key) REPLACE (greatest(known.visited_at, last_at) AS visited_at),
        past.past,
        past_days,
        CASE
            WHEN changed IS NOT NULL AND fetched_at > greatest(known.visited_at, last_at)
                THEN (epoch_us(fetched_at) - epoch_us(greatest(known.visited_at, last_at))) / 86400e6
            ELSE 0
        END AS days,
        days > 0 AND hinted_at > coalesce(hinted_before, '-infinity') AS redated
    FROM new_visits LEFT JOIN known USING (key) LEFT JOIN past USING (key)
)
SELECT
    key,
    host,
    role = 'page' AS is_page,
    greatest(fetched_at, visited_at) AS visited_at,
    days,
    evidence,
    past,
    coalesce(pooled, false) AS pooled,
    planned_at IS NOT NULL AS counted,  -- among its host's pages
    coalesce(burst, 0) AS burst,
    coalesce(announced_rate, 0) AS announced_rate,
    -- The rate of unannounced changes that was expected, or 0 if there is no estimate.
    coalesce(change_rate - coalesce(timed.announced_rate, 0), 0) AS predicted,
    coalesce(changed AND days > 0, false) AS changed,
    if(days = 0 AND timed.visited_at IS NOT NULL, hinted_before, hinted_at) AS hinted_at,
    coalesce(redated AND timed.hinted_at > timed.visited_at, false) AS hinted,
    -- A date may give only the day. Such a date can explain a change, but does not predict it.
    coalesce(redated AND timed.hinted_at > timed.visited_at - INTERVAL 1 DAY, false) AS dated,
    coalesce(watched_days, 0) + coalesce(past_days, 0) + days AS watched_days,
    -- Any page yields new links on its first visit; only revisits show that it keeps doing so.
    coalesce(days > 0 AND new_links > 0, false) AS linked,
    coalesce(link_visits, 0) * if(days > 0, $link_memory, 1) AS link_visits,
    coalesce(link_days, 0) * if(days > 0, $link_memory, 1) + days AS link_days,
    greatest(if(isfinite(score::DOUBLE), score::DOUBLE, 1), 1e-6) AS score,
    coalesce(min_days::DOUBLE, $min_days) AS min_days,
    coalesce(max_days::DOUBLE, $max_days) AS max_days,
    -- Random enough, and the same however the visits are batched.
    (hash(key || epoch_us(fetched_at)) % 1000000 + 0.5) / 1e6 AS draw,
    (hash(epoch_us(fetched_at) || key) % 1000000 + 0.5) / 1e6 AS stagger
FROM timed
ORDER BY key
