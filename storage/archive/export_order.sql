-- The captures in the order of the store's files, so that each file is read once. A revisit whose
-- original lies later, as it may after an import, goes to the end.
SELECT c.warc_file, c.warc_offset, c.fetch_id, c.head_misleads
FROM captures c
LEFT JOIN captures original ON original.fetch_id = c.refers_to
ORDER BY
    original.fetch_id IS NOT NULL
        AND (original.warc_file, original.warc_offset) > (c.warc_file, c.warc_offset),
    c.warc_file,
    c.warc_offset
