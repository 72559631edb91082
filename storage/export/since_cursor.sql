CREATE TABLE touched AS
SELECT {ids}, now.digest IS NOT NULL AS present
FROM digests now
FULL JOIN saved USING ({ids})
WHERE CASE WHEN $content_only AND saved.content NOTNULL
    THEN now.content IS DISTINCT FROM saved.content
    ELSE now.digest IS DISTINCT FROM saved.digest
END
