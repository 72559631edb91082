SELECT ready_at, reason, failures,
    (SELECT count(*) FROM stored.pages WHERE host = $host) AS pages
FROM stored.hosts WHERE host = $host
