-- Every capture in the WARC files that lose one. Its span is two gzip members: its response or
-- revisit record, and the request record that follows.
CREATE OR REPLACE TEMP TABLE spans AS
SELECT
    warc_file AS old_file,
    warc_offset AS old_offset,
    lead(warc_offset, 1, size) OVER (PARTITION BY warc_file ORDER BY warc_offset) - warc_offset
        AS length,
    fetch_id NOT IN (FROM doomed) AS kept,
    written_at
FROM stored.fetches JOIN stored.warcs ON path = warc_file
WHERE warc_file IN (SELECT warc_file FROM stored.fetches SEMI JOIN doomed USING (fetch_id))
