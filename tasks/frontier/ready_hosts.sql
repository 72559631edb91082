-- Each host's due URLs, from `counts`. The hosts that have waited longest come first.
SELECT w.*, greatest(h.ready_at, w.work_at) AS ready_at,
    h.reason IS NOT NULL AS put_off, h.borrows, h.address
FROM (
    SELECT host, domain,
        sum(if(lane = 'discovery', ripe, 0))::BIGINT AS discovery,
        sum(if(lane = 'revisit', ripe, 0))::BIGINT AS revisit,
        sum(if(lane = 'listing', ripe, 0))::BIGINT AS listing,
        sum(if(lane = 'requisite', ripe, 0))::BIGINT AS requisite,
        sum(spare)::BIGINT AS spare,
        sum(urls)::BIGINT AS urls,
        min(work_at) AS work_at,
        max(score) AS best,
        min(slice) AS slice
    FROM tallies GROUP BY host, domain
) w
LEFT JOIN stored.hosts h USING (host)
ORDER BY h.answered_at NULLS FIRST, best DESC, host
