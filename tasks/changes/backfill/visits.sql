-- The visits that found these pages with the text that `changes` gives for their time.
SELECT key, fetched_at FROM near.fetches f SEMI JOIN imported USING (key)
WHERE role = 'page' AND outcome IN ('ok', 'unchanged', 'not_modified')
    AND fetch_id NOT IN (SELECT fetch_id FROM stored.imports WHERE state <> 'done')
    AND fetch_id NOT IN (
        SELECT visit_id FROM stored.held
        WHERE state <> 'released' OR label NOTNULL OR trouble <> 'same_page'
    )
    AND NOT EXISTS (
        FROM stored.pending q
        WHERE q.key = f.key AND date_trunc('millisecond', q.fetched_at) = date_trunc('millisecond', f.fetched_at)
    )
