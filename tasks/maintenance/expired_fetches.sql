-- Requests from before the cutoff that nothing needs. `pinned` are the records that rows point at.
CREATE OR REPLACE TEMP TABLE to_remove AS
WITH needed AS MATERIALIZED (
    SELECT fetch_id FROM stored.fetches WHERE fetched_at >= getvariable('cutoff')
    UNION ALL  -- how each URL last answered
    SELECT arg_max(fetch_id, fetched_at) FROM stored.fetches GROUP BY key
    UNION ALL  -- what its next revisit record will name
    SELECT capture_id FROM stored.frontier WHERE capture_id NOTNULL
    UNION ALL
    SELECT fetch_id FROM stored.fetches SEMI JOIN pinned USING (warc_file, warc_offset)
)
SELECT fetch_id FROM stored.fetches ANTI JOIN needed USING (fetch_id)
EXCEPT
SELECT refers_to FROM stored.fetches SEMI JOIN needed USING (fetch_id)
