-- What the fetcher last saw at each URL, where that is not in `pages`, nor queued, nor held.
WITH observed AS (
    SELECT *, if(outcome = 'ok', 'body', 'withheld') AS sight FROM captures
    WHERE warc_file NOTNULL AND role = 'page'
    UNION ALL BY NAME
    SELECT * EXCLUDE (found_at, misses), 'gone' AS sight FROM last_requests
    WHERE (status = 410 OR misses >= 2)
        AND key NOT IN (SELECT key FROM stored.pages WHERE gone) AND key IN (SELECT key FROM captures)
)
SELECT s.*, f.seed, false AS repeat, 0 AS new_links, r.body AS robots
FROM observed s
JOIN stored.frontier f USING (key)
LEFT JOIN stored.pages p USING (key)
LEFT JOIN stored.robots r ON r.origin = regexp_extract(s.key, '^\w+://[^/]+')
WHERE s.fetched_at > coalesce(p.fetched_at, '-infinity')
    AND NOT (s.sight = 'body' AND coalesce(p.gone, false) AND f.state = 'gone')
    -- Make no new page out of scope. A parking page was in scope only while a seed redirected to it.
    AND NOT (p.key ISNULL AND f.reason IS NOT DISTINCT FROM 'out_of_scope')
    AND NOT EXISTS (FROM stored.pending q WHERE q.key = s.key AND q.fetched_at >= s.fetched_at)
    AND s.fetch_id NOT IN (SELECT visit_id FROM stored.held WHERE state <> 'released')
ORDER BY s.fetched_at
