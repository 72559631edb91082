-- Whether another page names a page as canonical, which is stored as `endorsed`. Covers each page
-- of the `incoming` batch, and each stored page for which the batch changes the answer.
WITH links AS MATERIALIZED (
    SELECT key, canonical FROM stored.fingerprints WHERE canonical IS NOT NULL
),
targets_now AS MATERIALIZED (
    SELECT canonical AS key FROM links ANTI JOIN incoming USING (key)
    UNION ALL
    SELECT canonical FROM incoming WHERE canonical IS NOT NULL
),
targets_before AS MATERIALIZED (
    SELECT key FROM stored.fingerprints WHERE endorsed
),
affected AS (
    SELECT key FROM incoming
    UNION
    SELECT canonical FROM incoming
    WHERE canonical IS NOT NULL AND canonical NOT IN (FROM targets_before)
    UNION
    SELECT key FROM targets_before ANTI JOIN targets_now USING (key)
)
SELECT key, key IN (FROM targets_now) AS endorsed FROM affected
