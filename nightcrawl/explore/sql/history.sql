SELECT seen_at, kind, version_id FROM stored.changes WHERE key = $key ORDER BY seen_at
