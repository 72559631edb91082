CREATE TABLE touched AS
SELECT {ids}, now.digest IS NOT NULL AS present
FROM digests now
FULL JOIN cursor saved USING ({ids})
WHERE now.{digest} IS DISTINCT FROM saved.{digest}
