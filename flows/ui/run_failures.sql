-- A run's failed requests by reason. A site need not have a robots.txt or a sitemap.
SELECT reason AS "Reason", role AS "Of", count(*) AS "Requests", count(DISTINCT host) AS "Hosts",
    [min(url), arg_min(error, url)] AS "For example"
FROM stored.fetches
WHERE run_id = $run_id AND outcome = 'failed'
    AND NOT (role IN ('robots', 'sitemap') AND reason = 'not_found')
GROUP BY reason, role
ORDER BY count(*) DESC, reason, role
LIMIT $most
