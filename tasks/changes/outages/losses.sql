-- The known pages of `sites` whose latest visit did not confirm their text. A loss `is_new` if the
-- visit is of this run, and the page was sound at the one before.
WITH lost AS (
    SELECT origin, f.key, f.visited_at AS fetched_at, p.fetched_at AS sound_at,
        if(f.state = 'fetched', coalesce(p.problem, 'same_page'), coalesce(f.reason, f.state)) AS trouble,
        f.state IN ('failed', 'retry', 'gone') AND NOT p.gone AS has_failed
    FROM near.frontier f JOIN near.pages p USING (key)
    JOIN sites s ON s.host = p.host AND starts_with(p.key, s.origin || '/')
    WHERE f.visited_at > p.fetched_at AND f.state <> 'queued'
        AND (f.state <> 'skipped' OR f.reason IN ('robots', 'login'))
        AND (f.state IN ('failed', 'retry', 'gone') OR $last AND f.visited_at >= $started_at)
), lost_before AS (
    SELECT key FROM near.fetches f JOIN lost USING (key)
    WHERE $last AND f.fetched_at > sound_at AND f.fetched_at < $started_at
)
SELECT *, fetched_at >= $started_at AND key NOT IN (FROM lost_before) AS is_new
FROM lost WHERE has_failed OR $last AND is_new
