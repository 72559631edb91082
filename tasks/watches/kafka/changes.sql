-- An import may correct a row's kind. It keeps its identity, and is not sent after later rows.
SELECT run_id AS batch, concat_ws(' ', page_id, epoch_us(time)) AS identity, time, event_id,
    page_id AS key,
    to_json(struct_pack(
        event_id, page_id, run_id, url, host, seen_at, kind, version_id, previous_version_id, moved_to
    ))::TEXT AS value
FROM (
    SELECT * REPLACE (strftime(seen_at, '%Y-%m-%dT%H:%M:%S.%fZ') AS seen_at), seen_at AS time,
        md5(concat_ws(' ', key, kind, epoch_us(time)))::UUID::TEXT AS event_id, md5(key) AS page_id
    FROM stored.reported
    -- Skip unfinished runs: some of their pages may still turn out to be copies.
    -- An import's rows are of the past, and would displace later ones in a compacted topic.
    WHERE run_id NOTNULL AND run_id NOT IN (
        SELECT run_id FROM stored.runs WHERE outcome = 'running' OR kind = 'import'
    )
)
UNION ALL
-- A purged page's tombstone. Its null time sorts it before the rows of a crawl that finds it again.
SELECT event_id, event_id, NULL, event_id, page_id, NULL
FROM (
    SELECT md5(concat_ws(' ', page_id, 'purged', epoch_us(erased_at)))::UUID::TEXT AS event_id, page_id
    FROM stored.erased
    -- Purges by release 0.2 have no time. Skip those whose page is back, and may have been sent.
    WHERE erased_at NOTNULL OR page_id NOT IN (SELECT md5(key) FROM stored.pages)
)
