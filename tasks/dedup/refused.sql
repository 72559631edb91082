-- Copies and originals that their site has started or stopped refusing (a 4xx or a login page). The
-- flag is stored as `is_barred`. Errors during a site's outage say nothing about one page.
WITH in_a_pair AS MATERIALIZED (
    SELECT key, kept_key, is_barred FROM stored.fingerprints WHERE kept_key NOTNULL OR is_barred
),
members AS MATERIALIZED (
    SELECT DISTINCT unnest([key, kept_key]) AS key FROM in_a_pair
),
refused AS MATERIALIZED (
    SELECT key FROM stored.frontier SEMI JOIN members USING (key)
    WHERE state = 'failed' AND reason IN ('client_error', 'login')
        AND host NOT IN (SELECT host FROM stored.outages WHERE state = 'collapsed')
    UNION
    SELECT key FROM stored.pages SEMI JOIN members USING (key) WHERE problem = 'login'
)
SELECT key, r.key NOTNULL AS is_barred
FROM refused r FULL JOIN (SELECT key FROM in_a_pair WHERE is_barred) b USING (key)
WHERE r.key ISNULL OR b.key ISNULL
