-- The best due URLs of each host and category, as many as `wanted` says. Continues due.sql.
, best AS (
    SELECT host, category, max_by(key, priority, $most) AS keys
    FROM due SEMI JOIN wanted USING (host, category)
    WHERE retry_at IS NULL GROUP BY host, category
),
taken AS (
    SELECT unnest(keys[:urls]) AS key, generate_subscripts(keys[:urls], 1) AS position
    FROM best JOIN wanted USING (host, category)
),
chosen AS MATERIALIZED (
    FROM asked WHERE coalesce(key IN (SELECT key FROM taken), false)
)
SELECT f.* EXCLUDE (slice) FROM chosen f JOIN taken USING (key)
ORDER BY position
