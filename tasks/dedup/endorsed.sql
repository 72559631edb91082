-- Whether another page names it as canonical: for each page of the `incoming` batch, and for
-- each page that the batch is the first to name or the last to stop naming.
WITH naming AS MATERIALIZED (
    SELECT key, canonical FROM stored.fingerprints WHERE canonical IS NOT NULL
),
named AS MATERIALIZED (
    SELECT canonical AS key FROM naming ANTI JOIN incoming USING (key)
    UNION ALL
    SELECT canonical FROM incoming WHERE canonical IS NOT NULL
),
affected AS (
    SELECT key FROM incoming
    UNION
    SELECT canonical FROM incoming ANTI JOIN naming USING (canonical) WHERE canonical IS NOT NULL
    UNION
    SELECT canonical FROM naming SEMI JOIN incoming USING (key) WHERE canonical NOT IN (FROM named)
)
SELECT key, key IN (FROM named) AS endorsed FROM affected
