-- How the known pages of `sites` answered in `runs`, up to each site's first answer that has yet
-- to be extracted. `trouble` is null for a page that was found as it should be.
WITH asked AS (
    SELECT fetch_id, run_id, key, fetched_at, outcome, reason FROM stored.fetches
    WHERE run_id IN (FROM runs) AND role IN ('page', 'rendered')
        AND outcome NOT IN ('skipped', 'withheld')
        AND host IN (SELECT host FROM sites)
    UNION ALL
    SELECT NULL, $run_id, key, visited_at, 'failed', reason FROM stored.frontier
    WHERE reason = 'robots_unreachable' AND state = 'retry' AND visited_at >= $started_at
        AND host IN (SELECT host FROM sites)
),
unread AS (
    SELECT regexp_extract(key, '^[^/]*//[^/]*') AS origin, min(fetched_at) AS unread_at
    FROM stored.pending WHERE fetch_id NOT IN (SELECT fetch_id FROM stored.held)
        AND sight NOT IN ('again', 'latest', 'confirmed')
    GROUP BY ALL
),
judged AS (
    SELECT regexp_extract(a.key, '^[^/]*//[^/]*') AS origin, a.key, a.run_id, a.fetched_at,
        h.visit_id,
        coalesce(h.trouble, CASE WHEN a.outcome = 'failed' THEN a.reason END) AS trouble
    FROM asked a
    JOIN stored.pages p ON p.key = a.key AND p.first_seen_at < a.fetched_at
    LEFT JOIN stored.held h ON h.visit_id = a.fetch_id
    WHERE CASE
        WHEN h.visit_id NOTNULL THEN h.state = 'held' AND h.trouble NOTNULL
        WHEN a.outcome = 'failed' THEN NOT p.gone
        ELSE a.outcome <> 'redirect' AND p.problem IS NULL AND p.fetched_at >= a.fetched_at
    END
)
SELECT judged.* FROM judged SEMI JOIN sites USING (origin) LEFT JOIN unread USING (origin)
WHERE unread_at IS NULL OR fetched_at < unread_at
-- Of the sound answers, a site's last in each run says all that the others do.
QUALIFY trouble NOTNULL
    OR row_number() OVER (PARTITION BY origin, run_id, trouble ORDER BY fetched_at DESC) = 1
ORDER BY fetched_at
