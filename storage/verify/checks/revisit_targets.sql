-- has revisit records without the capture that they repeat.
SELECT r.url AS what
FROM stored.fetches r
ANTI JOIN (FROM stored.fetches WHERE warc_file NOTNULL AND refers_to IS NULL) c
    ON c.fetch_id = r.refers_to AND c.payload_digest = r.payload_digest
WHERE r.refers_to NOTNULL
