-- Passes of the watches come every few minutes, and would crowd out the crawls.
SELECT run_id, kind, started_at, seconds, outcome, stop_reason, requests, new, changed, gone, failed,
    explanation
FROM runs
QUALIFY outcome = 'running' OR row_number() OVER (
    PARTITION BY kind = 'monitor' ORDER BY started_at DESC
) <= if(kind = 'monitor', 1, $count)
ORDER BY started_at DESC
