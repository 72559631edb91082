-- A replay tool takes a revisit's headers from the revisit record, and its body from the original.
-- That gives an empty page for a 304, and a garbled one if the same body came in another encoding
-- or framing. Such a visit is listed at its own time, but with the original's record.
WITH listed AS (
    SELECT
        c.*,
        coalesce(c.status = 304 OR c.bytes <> original.bytes, false) AS use_original,
        if(use_original, original.fetch_id, c.fetch_id) AS record_id
    FROM captures c
    LEFT JOIN captures original ON original.fetch_id = c.refers_to
)
SELECT
    strftime(l.fetched_at, '%Y%m%d%H%M%S') AS timestamp,
    split_part(l.url, '#', 1) AS url,
    l.posted,
    if(record.refers_to IS NULL, coalesce(record.content_type, 'unk'), 'warc/revisit') AS mime,
    record.status,
    replace(record.payload_digest, 'sha1:', '') AS digest,
    place.warc_length AS length,
    place.warc_offset AS "offset",
    place.warc_file AS filename
FROM listed l
JOIN captures record ON record.fetch_id = l.record_id
JOIN query_table($places) place ON place.fetch_id = l.record_id
