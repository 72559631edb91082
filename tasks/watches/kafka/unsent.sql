-- The rows of a view that `streamed` does not have for this topic and cluster.
WITH numbered AS NOT MATERIALIZED (
    SELECT *, (md5_number_lower(identity) >> 1)::BIGINT AS number FROM ({rows})
),
progress AS MATERIALIZED (
    FROM stored.streamed WHERE stream = $stream AND (cluster = $cluster OR cluster ISNULL)
)
FROM numbered ANTI JOIN (SELECT unnest(sent) AS number FROM progress) USING (number)
-- Store format 2 has only the number of rows that were sent of each pass or crawl.
WHERE batch NOT IN (
    SELECT batch FROM numbered JOIN progress USING (batch)
    GROUP BY batch HAVING count(*) <= any_value(progress.rows)
)
