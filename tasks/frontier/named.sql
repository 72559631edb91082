-- Starts as found URLs. A page wanted only for itself has no weight, and is no seed: to other runs
-- it is as if one link away.
SELECT key, coalesce(g.seed, key) AS url,
    regexp_extract(key, '//(\[[^/]*\]|[^/:]*)', 1) AS host, domain, 'page' AS role,
    CASE WHEN weight IS NOT NULL THEN coalesce(g.seed, key) END AS seed,
    (weight IS NULL)::INT AS depth, 0 AS hops, coalesce($seed_score * weight, 0) AS gain,
    $now AS discovered_at, NULL AS discovered_from, NULL::TIMESTAMPTZ AS hinted_at,
    NULL AS min_days, NULL AS reason, NULL AS detail, NULL AS rules, NULL AS action
FROM given g JOIN policies USING (policy)
