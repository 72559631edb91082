-- One row per host that has been contacted.
SELECT
    h.host,  -- The host name or IP literal, whatever the port.
    h.address,  -- The IP address last connected to.
    coalesce(p.pages, 0) AS pages,  -- Its rows in pages.
    coalesce(u.queued, 0) AS queued,  -- URLs waiting for a first visit or a retry.
    coalesce(f.requests, 0) AS requests,  -- Requests ever made to it.
    coalesce(f.failures, 0) AS failures,  -- Page requests that failed.
    coalesce(f.bytes, 0) AS bytes,  -- Body bytes transferred.
    h.pause AS delay,  -- Seconds of pause after its last response.
    h.crawl_delay,  -- The Crawl-delay in its robots.txt.
    round(h.latency * 1000)::INT AS latency_ms,  -- Its smoothed response time.
    r.state AS robots_state,  -- rules, absent, unreachable or parked.
    h.reason,  -- Why it is being left alone, as a code.
    h.answered_at AS last_request_at,  -- When its last request ended.
    h.ready_at AS next_request_at  -- No request is made before this time.
FROM stored.hosts h
LEFT JOIN (SELECT host, count(*) AS pages FROM stored.pages GROUP BY host) p USING (host)
LEFT JOIN (
    SELECT host, count(*) AS queued FROM stored.frontier
    WHERE state IN ('queued', 'retry') GROUP BY host
) u USING (host)
LEFT JOIN (
    SELECT host, count(*) AS requests, sum(bytes)::BIGINT AS bytes,
        count(*) FILTER (outcome = 'failed' AND role = 'page') AS failures
    FROM stored.fetches WHERE role <> 'rendered' GROUP BY host
) f USING (host)
LEFT JOIN (
    SELECT host, arg_max(state, fetched_at) AS state FROM stored.robots GROUP BY host
) r USING (host)
