-- The pages that have just got a capture from before their last, are known only from imports, and
-- have not simply been documents all along.
CREATE OR REPLACE TEMP TABLE restarted AS
WITH interleaved AS (
    SELECT key FROM stored.imports GROUP BY key
    HAVING min(fetched_at) FILTER (state = 'copied') <= max(fetched_at) FILTER (state = 'done')
)
SELECT key FROM stored.gate SEMI JOIN interleaved USING (key)
WHERE excluded NOTNULL OR problem NOTNULL
    OR key IN (SELECT key FROM stored.changes WHERE hidden OR kind = 'gone')
EXCEPT
SELECT key FROM stored.fetches ANTI JOIN stored.imports USING (fetch_id) WHERE role = 'page'
EXCEPT
SELECT unnest([kept_key, similar_key]) FROM stored.fingerprints
