-- The runs that have no row, or only one from before their end. None is to be resumed.
WITH made AS (
    SELECT run_id, min(fetched_at) AS started_at, max(fetched_at) AS updated_at,
        count(*) FILTER (role = 'page') AS requests, sum(bytes) AS bytes,
        count(*) FILTER (role = 'page' AND outcome = 'failed') AS failed
    FROM stored.fetches WHERE run_id NOTNULL GROUP BY run_id
), seen AS (
    SELECT run_id, count(*) FILTER (kind = 'new') AS new,
        count(*) FILTER (kind = 'changed') AS changed, count(*) FILTER (kind = 'gone') AS gone
    FROM stored.reported GROUP BY run_id
), ended AS (
    SELECT run_id, max(reached_at) AS ended_at FROM stored.milestones GROUP BY run_id
)
SELECT run_id, coalesce(r.kind, 'crawl') AS kind, coalesce(r.seeds, []) AS seeds,
    coalesce(r.settings, '{}') AS settings,
    coalesce(r.started_at, m.started_at) AS started_at,
    greatest(e.ended_at, m.updated_at, r.updated_at) AS updated_at,
    epoch(greatest(e.ended_at, m.updated_at, r.updated_at) - coalesce(r.started_at, m.started_at))
        AS seconds,
    if(e.ended_at IS NULL, 'interrupted', 'finished') AS outcome,
    if(e.ended_at IS NULL, 'interrupted', 'done') AS stop_reason,
    json_merge_patch('{}', json_object(
        'requests', requests, 'bytes', bytes, 'failed', failed,
        'new', new, 'changed', changed, 'gone', gone
    ))::VARCHAR AS counts
FROM made m FULL JOIN stored.runs r USING (run_id)
LEFT JOIN seen USING (run_id)
LEFT JOIN ended e USING (run_id)
WHERE coalesce(r.outcome, 'running') = 'running'
