-- Each host's due work. Those that have waited longest come first.
SELECT w.*, greatest(h.ready_at, w.work_at) AS ready_at,
    h.reason IS NOT NULL AS put_off, h.borrows, h.address
FROM (
    SELECT host, domain, any_value(bucket) AS bucket,
        count(*) FILTER (lane = 'discovery' AND retry_at IS NULL) AS discovery,
        count(*) FILTER (lane = 'revisit' AND retry_at IS NULL) AS revisit,
        count(*) FILTER (lane = 'listing' AND retry_at IS NULL) AS listing,
        count(*) FILTER (lane = 'requisite' AND retry_at IS NULL) AS requisite,
        count(*) FILTER (spare) AS spare,
        count(*) AS urls,
        min(coalesce(retry_at, $now)) AS work_at,
        max(score) AS best
    FROM due GROUP BY host, domain
) w
LEFT JOIN stored.hosts h USING (host)
ORDER BY h.answered_at NULLS FIRST, best DESC, host
