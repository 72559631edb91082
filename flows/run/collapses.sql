-- The outages that this run has to report. Then any other host whose pages used to yield text and,
-- in this run, nearly all did not, as when it moves or bars crawlers. An incremental crawl fetches
-- a different number of pages each night, so the measure is a share of those revisited.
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
SELECT host, sum(tried)::INT AS tried, sum(lost)::INT AS lost, mode(reason) AS reason
FROM stored.outages
WHERE run_id = $run_id
    -- One that is cut short leaves them to its resumption, or to the next run.
    AND run_id NOT IN (SELECT run_id FROM stored.runs WHERE outcome = 'interrupted')
GROUP BY host
UNION ALL
SELECT host, tried, lost, reason
FROM tally JOIN sizes USING (host)
WHERE lost >= $share * tried AND lost >= least(3, pages)
    AND host NOT IN (SELECT host FROM stored.outages WHERE state <> 'over' OR run_id = $run_id)
ORDER BY lost DESC, host
