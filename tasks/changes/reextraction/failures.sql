-- A row for each capture in `tried` that has failed, now or before. One that has now succeeded
-- lets go of its record in the archive, which retention may then drop.
SELECT DISTINCT ON (fetch_id)
    tried.* REPLACE (CASE WHEN tried.failure NOTNULL THEN tried.warc_file END AS warc_file),
    coalesce(earlier.tries, 0) + 1 AS tries
FROM tried LEFT JOIN stored.extract_failures earlier USING (fetch_id)
WHERE tried.failure NOTNULL OR earlier.failure NOTNULL
