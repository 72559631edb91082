-- Growth is the mean of the last seven days. The first day is left out: it fills an empty store.
WITH span AS (
    SELECT greatest(min(written_at) + INTERVAL 12 HOUR, $now - INTERVAL 7 DAY) AS since
    FROM stored.warcs
)
SELECT count(*) AS archive_files, coalesce(sum(size), 0)::BIGINT AS archive_bytes,
    coalesce(sum(size) FILTER (written_at > $now - INTERVAL 1 DAY), 0)::BIGINT
        AS archive_bytes_last_day,
    if(min(since) < $now, coalesce(sum(size) FILTER (written_at > since), 0)
        / ceil((epoch($now) - epoch(min(since))) / 86400), NULL)::BIGINT AS archive_bytes_per_day
FROM stored.warcs, span
