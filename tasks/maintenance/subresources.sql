-- The requests of pages' scripts that may have been made for a purge's target, or hold its text.
WITH subresources AS MATERIALIZED (
    FROM stored.fetches WHERE role = 'subresource' AND NOT purged_key(key)
), users AS (
    SELECT target_key AS key,
        bool_or(purged_key(source_key)) AS target_uses,
        bool_or(NOT purged_key(source_key)) AS others_use
    FROM stored.links WHERE target_key IN (SELECT key FROM subresources) GROUP BY ALL
), near AS (
    FROM purged_hosts
    UNION SELECT unnest(borrows) FROM stored.hosts SEMI JOIN purged_hosts USING (host)
    UNION SELECT host FROM subresources LEFT JOIN users USING (key)
    WHERE target_uses
        OR warc_file IN (SELECT warc_file FROM stored.fetches SEMI JOIN to_remove USING (fetch_id))
)
SELECT fetch_id, key, url, posted, payload_digest, warc_file, warc_offset, warc_length,
    target_uses, others_use
FROM subresources LEFT JOIN users USING (key)
WHERE host IN (FROM near)
ORDER BY warc_file, warc_offset
