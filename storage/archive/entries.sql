-- The store's own revisit records keep their heads. So in an index of the store, a visit whose head
-- would mislead is listed at its own time, but with the original's record.
SELECT
    strftime(visit.fetched_at, '%Y%m%d%H%M%S') AS timestamp,
    split_part(visit.url, '#', 1) AS url,
    visit.posted,
    if(record.refers_to IS NULL, coalesce(record.content_type, 'unk'), 'warc/revisit') AS mime,
    if(visit.head_misleads, original.status, visit.status) AS status,
    replace(record.payload_digest, 'sha1:', '') AS digest,
    place.warc_length AS length,
    place.warc_offset AS "offset",
    place.warc_file AS filename
FROM captures visit
LEFT JOIN captures original ON original.fetch_id = visit.refers_to
JOIN captures record
    ON record.fetch_id = if($in_store AND visit.head_misleads, visit.refers_to, visit.fetch_id)
JOIN query_table($places) place ON place.fetch_id = record.fetch_id
