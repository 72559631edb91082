FROM events
QUALIFY row_number() OVER (PARTITION BY watch ORDER BY seen_at DESC, event_id) <= 8
ORDER BY seen_at DESC, event_id
