SELECT run_id AS batch, seen_at, event_id, page_id AS key, to_json(c)::TEXT AS value
FROM (
    SELECT md5(concat_ws(' ', key, kind, epoch_us(seen_at)))::UUID::TEXT AS event_id,
        md5(key) AS page_id, run_id, url, host, seen_at, kind, version_id, previous_version_id,
        moved_to
    FROM stored.reported
    -- Until a run ends, some of its rows may prove to be those of copies.
    WHERE run_id NOTNULL AND run_id NOT IN (SELECT run_id FROM stored.runs WHERE outcome = 'running')
) c
