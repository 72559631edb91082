-- What is held, and whether the page is back after its last answer was doubted.
SELECT h.*, coalesce(d.doubted_at > coalesce(p.fetched_at, '-infinity'), false) AS confirmed
FROM stored.held h
LEFT JOIN (
    SELECT key, max(fetched_at) AS doubted_at FROM stored.held WHERE state = 'doubted' GROUP BY key
) d USING (key)
LEFT JOIN stored.pages p USING (key)
WHERE h.state = 'held'
ORDER BY h.fetched_at
