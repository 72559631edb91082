-- Start URLs as rows of `found`. A single page, such as a watch asks for, has no weight and is not
-- a seed. It gets depth 1, so other runs treat it like a linked page.
SELECT key, coalesce(g.seed, key) AS url,
    regexp_extract(key, '//(\[[^/]*\]|[^/:]*)', 1) AS host, domain, 'page' AS role,
    CASE WHEN weight IS NOT NULL THEN coalesce(g.seed, key) END AS seed,
    (weight IS NULL)::INT AS depth, 0 AS hops, coalesce($seed_score * weight, 0) AS gain,
    $now AS discovered_at, NULL AS discovered_from, NULL::TIMESTAMPTZ AS hinted_at,
    NULL AS min_days, NULL AS reason, NULL AS detail, NULL AS rules, NULL AS action
FROM given g JOIN policies USING (policy)
