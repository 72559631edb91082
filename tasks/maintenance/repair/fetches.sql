-- The rows of `fetches` to rewrite, from the captures `salvaged` from the WARC files in `opened`.
CREATE TEMP TABLE repaired AS
WITH roles AS (
    SELECT key, any_value(role) AS role FROM (
        SELECT key, role FROM stored.frontier
        UNION ALL
        SELECT key, role FROM stored.fetches ANTI JOIN stored.frontier USING (key)
        WHERE role NOT IN ('subresource', 'login', 'rendered')
    ) GROUP BY key
), kept AS (
    SELECT s.* REPLACE (
        CASE
            WHEN s.fetch_id IN (SELECT fetch_id FROM stored.fetches) OR s.role <> 'page' THEN s.role
            WHEN regexp_matches(s.key, '^\w+://[^/]+/robots\.txt$') THEN 'robots'
            ELSE coalesce(r.role, if(s.key LIKE '%/sitemap%.xml%', 'sitemap', 'page'))
        END AS role,
        -- A record does not say why its body was left out. Only a withheld one is a capture.
        if(s.outcome = 'skipped' AND s.fetch_id IN (
            SELECT capture_id FROM stored.frontier UNION ALL SELECT fetch_id FROM stored.links
        ), 'withheld', s.outcome) AS outcome
    )
    FROM salvaged s LEFT JOIN roles r USING (key)
), lost AS (  -- the request stays in the log
    SELECT * REPLACE (NULL AS warc_file, NULL AS warc_offset, NULL AS warc_length)
    FROM stored.fetches ANTI JOIN salvaged USING (fetch_id) WHERE warc_file IN (FROM opened)
), every AS MATERIALIZED (
    FROM stored.fetches ANTI JOIN salvaged USING (fetch_id) UNION ALL FROM kept
), implied AS (  -- a capture that left neither record nor row, and that a revisit repeats
    SELECT refers_to AS fetch_id, key, url, host, role, payload_digest, 'ok' AS outcome,
        least(uuid_extract_timestamp(refers_to::UUID), fetched_at - INTERVAL 1 SECOND) AS fetched_at
    FROM every WHERE refers_to NOT IN (SELECT fetch_id FROM every)
    QUALIFY 1 = row_number() OVER (PARTITION BY refers_to ORDER BY every.fetched_at)
)
FROM kept UNION ALL BY NAME FROM lost UNION ALL BY NAME FROM implied
