-- Each waiting revisit record whose original has been imported. Tools name the original in
-- different ways, which are tried here from the surest down.
CREATE OR REPLACE TEMP TABLE resolved AS
WITH waiting AS MATERIALIZED (
    FROM stored.imports WHERE state = 'waiting'
), originals AS MATERIALIZED (
    -- A revisit may name another revisit, and then stands for the same body.
    SELECT fetch_id, coalesce(refers_to, fetch_id) AS body_id, f.key, f.url, f.fetched_at, role,
        outcome, content_type, bytes, payload_digest, warc_file, warc_offset, warc_length,
        record_id, source_digest, digest, etag, last_modified, canonical, noindex, noai, seed
    FROM stored.fetches f JOIN stored.imports USING (fetch_id)
    WHERE warc_file NOTNULL AND EXISTS (FROM waiting)
), bodies AS (
    FROM originals WHERE outcome IN ('ok', 'withheld', 'unchanged', 'not_modified')
), matches AS (
    SELECT w.fetch_id, o.body_id AS original_id, 1 AS rank
    FROM waiting w JOIN originals o ON o.record_id = w.refers_id
    WHERE coalesce(o.source_digest = w.source_digest, true) OR o.key = w.key
    UNION ALL
    SELECT w.fetch_id, o.body_id, 2
    FROM waiting w ASOF JOIN bodies o
        ON o.key = w.key AND o.source_digest = w.source_digest AND o.fetched_at <= w.fetched_at
    WHERE NOT w.not_modified
    UNION ALL
    SELECT w.fetch_id, o.body_id, 3
    FROM waiting w JOIN bodies o ON md5(o.key) = coalesce(w.refers_key, md5(w.key))
        AND date_trunc('second', o.fetched_at) = date_trunc('second', w.refers_at)
    UNION ALL
    SELECT w.fetch_id, o.body_id, 4
    FROM waiting w JOIN (
        SELECT source_digest, min(body_id) AS body_id FROM bodies WHERE body_id = fetch_id GROUP BY ALL
    ) o USING (source_digest)
    WHERE NOT w.not_modified
    UNION ALL
    -- A 304 that names nothing is about the URL's last body, unless their validators disagree.
    SELECT w.fetch_id, o.body_id, 5
    FROM waiting w ASOF JOIN bodies o ON o.key = w.key AND o.fetched_at <= w.fetched_at
    WHERE w.not_modified AND w.refers_id ISNULL AND w.refers_at ISNULL AND coalesce(
        contains(o.etag, trim(w.etag, 'W/"')), o.last_modified = w.last_modified, true
    )
), best AS (
    SELECT fetch_id, arg_min(original_id, (rank, original_id)) AS original_id FROM matches GROUP BY ALL
)
SELECT w.*, o AS original, row_number() OVER (ORDER BY w.fetch_id) AS number
FROM waiting w JOIN best USING (fetch_id) JOIN originals o ON o.fetch_id = original_id
