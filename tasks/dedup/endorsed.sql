-- Whether another page names it as canonical: for each page of the `incoming` batch, and for
-- each page that the batch is the first to name, or that no page names any more.
WITH naming AS MATERIALIZED (
    SELECT key, canonical FROM stored.fingerprints WHERE canonical IS NOT NULL
),
named AS MATERIALIZED (
    SELECT canonical AS key FROM naming ANTI JOIN incoming USING (key)
    UNION ALL
    SELECT canonical FROM incoming WHERE canonical IS NOT NULL
),
endorsed AS MATERIALIZED (
    SELECT key FROM stored.fingerprints WHERE endorsed
),
affected AS (
    SELECT key FROM incoming
    UNION
    SELECT canonical FROM incoming WHERE canonical IS NOT NULL AND canonical NOT IN (FROM endorsed)
    UNION
    SELECT key FROM endorsed ANTI JOIN named USING (key)
)
SELECT key, key IN (FROM named) AS endorsed FROM affected
