-- Each WARC file, once for every capture in it, or once with nulls if it has none.
SELECT path, size, sha256, fetch_id, url, payload_digest, refers_to, warc_offset, warc_length
FROM stored.warcs LEFT JOIN stored.fetches ON warc_file = path
ORDER BY path, warc_offset
