-- Each hop of the redirects from a start URL, if its target is not yet a start URL of that seed.
WITH RECURSIVE redirects AS MATERIALIZED (
    SELECT key, redirects_to FROM {frontier} WHERE redirects_to <> key
        -- A page that redirects while its site is down has not moved.
        AND NOT (capture_id IS NOT NULL AND regexp_extract(key, '^[^/]*//[^/]*') IN (
            SELECT origin FROM stored.outages WHERE state = 'collapsed' AND len(redirected) > 0))
),
chain AS (
    SELECT coalesce(seed, key) AS seed, policy, redirects_to AS key, [key, redirects_to] AS path
    FROM start_urls JOIN redirects USING (key) WHERE NOT moved
    UNION ALL
    SELECT seed, policy, redirects_to, list_append(path, redirects_to)
    FROM chain JOIN redirects USING (key)
    WHERE NOT list_contains(path, redirects_to) AND len(path) <= 100
)
SELECT seed, key, policy FROM chain
WHERE hash(seed, key) NOT IN (SELECT hash(coalesce(seed, key), key) FROM start_urls WHERE moved)
ORDER BY len(path), seed
