-- The hosts being left alone come first, then the largest. `total` counts them all.
SELECT host, coalesce(p.pages, 0) AS pages,
    if(h.ready_at > $now, h.reason, NULL) AS waiting_for,
    if(waiting_for IS NULL, NULL, h.ready_at) AS waiting_until,
    count(*) OVER () AS total, count(waiting_for) OVER () AS waiting
FROM stored.hosts h
LEFT JOIN (SELECT host, total AS pages FROM {pages}) p USING (host)
ORDER BY waiting_for IS NULL, pages DESC, host LIMIT 5
