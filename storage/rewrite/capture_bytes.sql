-- The bytes of each capture in the WARC files that change. They are two gzip members: the response
-- or revisit record, and the request record after it, unless a new `request` replaces that.
CREATE OR REPLACE TEMP TABLE capture_bytes AS
SELECT
    warc_file AS old_file,
    warc_offset AS old_offset,
    CASE WHEN request NOTNULL THEN warc_length
        ELSE lead(warc_offset, 1, size) OVER (PARTITION BY warc_file ORDER BY warc_offset) - warc_offset
    END AS length,
    request,
    fetch_id NOT IN (FROM to_remove) AS kept,
    written_at
FROM stored.fetches JOIN stored.warcs ON path = warc_file LEFT JOIN edited USING (fetch_id)
WHERE warc_file IN (
    SELECT warc_file FROM stored.fetches
    WHERE fetch_id IN (FROM to_remove UNION ALL SELECT fetch_id FROM edited)
)
