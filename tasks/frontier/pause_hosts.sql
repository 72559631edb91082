SELECT h.* REPLACE (
    o.host AS host, o.domain AS domain,
    greatest(h.answered_at, o.answered_at) AS answered_at,
    greatest(h.ready_at, o.ready_at) AS ready_at,
    if(o.ready_at > o.answered_at + INTERVAL 90 SECOND, 'rate_limited', h.reason) AS reason,
    coalesce(h.backoff, 0) AS backoff, coalesce(h.failures, 0) AS failures
)
FROM pauses o LEFT JOIN stored.hosts h USING (host)
