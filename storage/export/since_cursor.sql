CREATE TABLE touched AS
SELECT page_id, now.digest IS NOT NULL AS present
FROM digests now
FULL JOIN cursor saved USING (page_id)
WHERE now.digest IS DISTINCT FROM saved.digest
