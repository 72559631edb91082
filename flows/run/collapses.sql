-- Hosts whose pages used to yield text and, in this run, nearly all did not. An incremental crawl
-- fetches a different number of pages each night, so the measure is a share of those revisited.
WITH contacted AS (
    SELECT DISTINCT host FROM stored.fetches WHERE run_id = $run_id
), tried AS (
    SELECT key, p.host, p.first_seen_at >= $since AS is_new,
        coalesce(f.reason, if(f.state = 'redirect', 'redirect', p.problem)) AS trouble
    FROM stored.frontier f JOIN stored.pages p USING (key)
    WHERE f.visited_at >= $since AND p.host IN (FROM contacted)
), sound_before AS (
    SELECT key FROM stored.fetches SEMI JOIN tried USING (key)
    WHERE fetched_at < $since
    GROUP BY key
    HAVING arg_max(outcome, fetched_at) IN ('ok', 'unchanged', 'not_modified')
), tally AS (
    -- New pages that are sound speak for the site; new ones that are not say nothing of a change.
    SELECT host, count(*) AS tried, count(trouble) AS lost, mode(trouble) AS reason
    FROM tried
    WHERE if(is_new, trouble IS NULL, key IN (FROM sound_before))
    GROUP BY host
), sizes AS (
    SELECT host, count(*) AS pages FROM stored.pages GROUP BY host
)
SELECT host, tried, lost, reason
FROM tally JOIN sizes USING (host)
WHERE lost >= $share * tried AND lost >= least(3, pages)
ORDER BY lost DESC, host
