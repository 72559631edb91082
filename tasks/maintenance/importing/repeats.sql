-- For each capture of `batch` whose URL had the very same body before, that earlier capture.
-- One that a header gave directives to is no original, since the next response may lack them.
WITH earlier AS MATERIALIZED (
    SELECT f.*, b.fetch_id AS repeat_id
    FROM near.fetches f JOIN batch b USING (key, payload_digest)
    WHERE f.outcome = 'ok' AND f.warc_file NOTNULL AND f.fetched_at < b.fetched_at
)
SELECT repeat_id, f.* EXCLUDE (repeat_id), digest, etag, last_modified, canonical, noindex, noai, seed
FROM earlier f JOIN stored.imports USING (fetch_id)
WHERE NOT (contains(digest, ' ') OR noai)
QUALIFY row_number() OVER (PARTITION BY repeat_id ORDER BY f.fetched_at DESC) = 1
