-- The latest change of each page that changed last. A busy host leaves room for others.
WITH latest AS (
    FROM stored.reported WHERE kind = 'changed'
    QUALIFY row_number() OVER (PARTITION BY key ORDER BY seen_at DESC) = 1
), chosen AS MATERIALIZED (
    SELECT *, row_number() OVER (PARTITION BY host ORDER BY seen_at DESC) > 3 AS crowds
    FROM latest ORDER BY crowds, seen_at DESC LIMIT 6
), texts AS MATERIALIZED (
    SELECT version_id, {columns} FROM stored.texts
    WHERE version_id IN (SELECT unnest([version_id, previous_version_id]) FROM chosen)
)
SELECT c.url, c.seen_at, later.title, earlier AS old, later AS new
FROM chosen c
JOIN texts later USING (version_id)
JOIN texts earlier ON earlier.version_id = c.previous_version_id
ORDER BY c.seen_at DESC
