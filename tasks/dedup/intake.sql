-- The `fingerprinted` batch as fingerprint rows, with the stored pages that it makes or unmakes canonical.
WITH given AS (
    SELECT * REPLACE (
        nullif(canonical, key) AS canonical,
        coalesce(eligible AND simhash IS NOT NULL, false) AS eligible
    )
    FROM fingerprinted
),
naming AS MATERIALIZED (
    SELECT key, canonical FROM stored.fingerprints WHERE canonical IS NOT NULL
),
named AS MATERIALIZED (
    SELECT canonical AS key FROM naming ANTI JOIN given USING (key)
    UNION ALL
    SELECT canonical FROM given WHERE canonical IS NOT NULL
),
flipped AS (
    SELECT key FROM (
        SELECT canonical AS key FROM naming SEMI JOIN given USING (key)
    ) ANTI JOIN named USING (key)
    UNION
    SELECT canonical FROM given ANTI JOIN naming USING (canonical) WHERE canonical IS NOT NULL
),
pages AS (
    FROM given
    UNION ALL
    SELECT key, url, simhash, sketch, canonical, first_seen_at, eligible
    FROM stored.fingerprints
    SEMI JOIN (FROM flipped ANTI JOIN given USING (key)) USING (key)
)
SELECT
    *,
    key IN (FROM named) AS endorsed,
    NULL::BIGINT AS rules,
    NULL::VARCHAR AS duplicate_of,
    NULL::VARCHAR AS kept_key
FROM pages
