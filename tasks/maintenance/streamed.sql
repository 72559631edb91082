-- Kafka's counts of sent rows, less the rows that are purged. Otherwise the rest of each pass or
-- crawl would be sent again, and a compacted topic would keep those messages in place of later ones.
WITH purged AS (
    SELECT 'events' AS source, pass_id AS batch, count(*) AS rows FROM purged_events GROUP BY ALL
    UNION ALL
    SELECT 'changes', run_id, count(*) FROM stored.reported WHERE purged_key(key) GROUP BY ALL
)
SELECT s.* REPLACE (greatest(s.rows - p.rows, 0) AS rows)
FROM stored.streamed s JOIN purged p ON p.batch = s.batch AND p.source = split_part(s.stream, ' ', 1)
