-- Every day from the first change on, with how many pages were alive at its end.
WITH daily AS (
    SELECT seen_at::DATE AS day, count(*) FILTER (kind IN ('new', 'back')) AS new,
        count(*) FILTER (kind = 'changed') AS changed, count(*) FILTER (kind = 'gone') AS gone
    FROM stored.reported GROUP BY day
), calendar AS (
    SELECT unnest(generate_series(
        min(day), greatest(max(day), $now::DATE), INTERVAL 1 DAY
    ))::DATE AS day FROM daily
)
SELECT day, coalesce(d.new, 0) AS new, coalesce(d.changed, 0) AS changed,
    coalesce(d.gone, 0) AS gone, (sum(d.new - d.gone) OVER (ORDER BY day))::BIGINT AS pages
FROM calendar LEFT JOIN daily d USING (day) ORDER BY day
