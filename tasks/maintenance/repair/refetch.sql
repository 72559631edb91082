-- URLs whose last body is not in the archive. A 304 or a revisit record would name nothing.
SELECT f.* REPLACE (
    NULL AS etag, NULL AS last_modified, NULL AS digest, c.fetch_id AS capture_id,
    least(f.visited_at, f.next_visit_at) AS next_visit_at
)
FROM stored.frontier f LEFT JOIN stored.fetches c ON c.fetch_id = f.capture_id
WHERE f.capture_id NOTNULL AND c.warc_file IS NULL AND (f.digest NOTNULL OR c.fetch_id IS NULL)
