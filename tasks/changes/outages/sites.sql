-- The sites to review. Failures alone harm no page, so they wait for the run's end.
WITH origins AS (
    SELECT origin FROM stored.held
    WHERE state = 'held' OR $last AND (state = 'postponed' OR run_id = $run_id)
    UNION
    SELECT origin FROM stored.outages WHERE state <> 'over'
    UNION
    SELECT regexp_extract(key, '^[^/]*//[^/]*') FROM {written}
    WHERE $last AND visited_at >= $started_at AND role = 'page' AND capture_id NOTNULL
        AND (state IN ('failed', 'retry', 'gone') OR reason IN ('robots', 'login'))
)
SELECT o.* REPLACE (origins.origin AS origin),
    -- A run that was cut short has reported nothing.
    coalesce(o.run_id IN (SELECT run_id FROM stored.runs WHERE outcome = 'interrupted'), false)
        AS unreported
FROM origins LEFT JOIN stored.outages o USING (origin)
