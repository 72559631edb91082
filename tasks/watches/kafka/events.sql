SELECT pass_id AS batch, seen_at, event_id, watch || '/' || item_id AS key, to_json(e)::TEXT AS value
FROM events e
