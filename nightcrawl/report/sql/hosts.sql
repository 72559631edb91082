-- The largest hosts, after a row without a host for the whole store.
-- A page that changes at random at rate r is still as we saw it t days ago with chance exp(-rt).
WITH fresh AS (
    SELECT host, avg(exp(-rate * days)) AS freshness, avg(exp(-rate * (days + 1))) AS tomorrow
    FROM (
        SELECT p.host, f.change_rate AS rate,
            greatest(0, epoch($now) - epoch(p.fetched_at)) / 86400 AS days
        FROM stored.pages p JOIN stored.frontier f USING (key) WHERE NOT p.gone
    )
    GROUP BY ROLLUP (host)
)
SELECT host, freshness, tomorrow, pages, queued, requests, failures, bytes, latency_ms,
    if(next_request_at > $now, reason, NULL) AS waiting_for
FROM hosts FULL JOIN fresh USING (host)
ORDER BY host IS NOT NULL, pages DESC, requests DESC, host LIMIT 21
