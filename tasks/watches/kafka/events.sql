SELECT pass_id AS batch, event_id AS identity, seen_at::TIMESTAMPTZ AS time, event_id,
    watch || '/' || item_id AS key, to_json(e)::TEXT AS value, NULL AS key_digest
FROM (SELECT * REPLACE (strftime(seen_at, '%Y-%m-%dT%H:%M:%S.%fZ') AS seen_at) FROM events) e
UNION ALL
-- A purged item's tombstone. It has a key only if the item has events again, and its null time then
-- sorts it before them.
SELECT event_id, event_id, NULL, event_id, key, NULL, key_digest
FROM (
    SELECT md5(concat_ws(' ', key_digest, 'purged', epoch_us(erased_at)))::UUID::TEXT AS event_id,
        key_digest
    FROM stored.erased_items
)
LEFT JOIN (SELECT DISTINCT watch || '/' || item_id AS key FROM events) ON md5(key) = key_digest
