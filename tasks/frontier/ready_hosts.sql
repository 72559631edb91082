-- Each host's due URLs, from `counts`. The hosts that have waited longest come first.
SELECT w.*, greatest(h.ready_at, w.work_at) AS ready_at,
    h.reason IS NOT NULL AS is_paused, h.borrows, h.address
FROM (
    SELECT host, domain,
        sum(if(category = 'discovery', ready_urls, 0))::BIGINT AS discovery,
        sum(if(category = 'revisit', ready_urls, 0))::BIGINT AS revisit,
        sum(if(category = 'feed', ready_urls, 0))::BIGINT AS feed,
        sum(if(category = 'requisite', ready_urls, 0))::BIGINT AS requisite,
        sum(ahead_of_plan)::BIGINT AS ahead_of_plan,
        sum(if(category = 'check', ready_urls, 0))::BIGINT AS "check",
        sum(tests_dates)::BIGINT AS tests_dates,
        sum(urls)::BIGINT AS urls,
        min(work_at) AS work_at,
        max(score) AS best,
        min(slice) AS slice
    FROM counts GROUP BY host, domain
) w
LEFT JOIN stored.hosts h USING (host)
ORDER BY h.answered_at NULLS FIRST, best DESC, host
