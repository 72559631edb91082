-- Copies and their originals that their site has begun or ceased to refuse, to be judged again.
-- What a site answers during an outage says nothing of one page.
WITH grouped AS MATERIALIZED (
    SELECT key, kept_key, is_barred FROM stored.fingerprints WHERE kept_key NOTNULL OR is_barred
),
members AS MATERIALIZED (
    SELECT DISTINCT unnest([key, kept_key]) AS key FROM grouped
),
refused AS MATERIALIZED (
    SELECT key FROM stored.frontier SEMI JOIN members USING (key)
    WHERE state = 'failed' AND reason IN ('client_error', 'login')
        AND host NOT IN (SELECT host FROM stored.outages WHERE state = 'collapsed')
    UNION
    SELECT key FROM stored.pages SEMI JOIN members USING (key) WHERE problem = 'login'
)
SELECT key, r.key NOTNULL AS is_barred
FROM refused r FULL JOIN (SELECT key FROM grouped WHERE is_barred) b USING (key)
WHERE r.key ISNULL OR b.key ISNULL
