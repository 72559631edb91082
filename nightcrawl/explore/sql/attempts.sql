SELECT fetched_at, status, outcome, error, location, bytes, elapsed_ms, content_type,
    count(*) OVER () AS total
FROM stored.fetches WHERE key = $key ORDER BY fetched_at DESC LIMIT $count
