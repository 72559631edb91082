-- The visits that found these pages with the text that `changes` gives for their time.
WITH visits AS MATERIALIZED (
    FROM near.fetches SEMI JOIN imported USING (key)
    WHERE role = 'page' AND outcome IN ('ok', 'unchanged', 'not_modified')
), error_pages AS (
    SELECT v.key, payload_digest FROM visits v JOIN stored.held ON visit_id = v.fetch_id
    WHERE state <> 'released' OR label NOTNULL OR trouble <> 'same_page'
), queued AS (  -- by time, since a revisit is queued under its original's id
    SELECT key, date_trunc('millisecond', fetched_at) AS moment FROM stored.pending
)
SELECT key, fetched_at FROM (SELECT *, date_trunc('millisecond', fetched_at) AS moment FROM visits)
ANTI JOIN error_pages USING (key, payload_digest)
ANTI JOIN queued USING (key, moment)
ANTI JOIN (FROM stored.imports WHERE state <> 'done') USING (fetch_id)
