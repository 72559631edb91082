SELECT count(*) AS captures FROM stored.pending WHERE key = $key
