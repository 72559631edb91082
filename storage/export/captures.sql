CREATE TABLE captures AS
WITH RECURSIVE whole AS MATERIALIZED (
    -- A body that was withheld, skipped or cut off would replay as a broken page.
    SELECT * FROM stored.fetches
    WHERE warc_file IS NOT NULL AND outcome NOT IN ('withheld', 'skipped')
        AND (outcome <> 'failed' OR status >= 400)
        -- A replay tool runs a page's scripts itself, so it needs responses with a body.
        AND role NOT IN ('rendered', 'login') AND (status <> 304 OR refers_to NOTNULL)
), replayable AS MATERIALIZED (
    FROM whole
    WHERE (refers_to IS NULL OR refers_to IN (SELECT fetch_id FROM whole))
        AND ($until::TIMESTAMPTZ IS NULL OR fetched_at <= $until)
), asked AS MATERIALIZED (
    SELECT c.fetch_id, c.key
    FROM replayable c
    LEFT JOIN stored.frontier f USING (key)
    LEFT JOIN stored.seeds s ON s.url = f.seed
    WHERE on_site(c.host, c.url) AND tagged(s.tags)
        AND ($since::TIMESTAMPTZ IS NULL OR c.fetched_at >= $since)
), needs AS MATERIALIZED (
    SELECT DISTINCT source_key, target_key FROM stored.links WHERE role = 'requisite'
    UNION
    SELECT key, redirects_to FROM stored.frontier
    WHERE role = 'requisite' AND redirects_to IS NOT NULL
), requisites(key) AS (
    SELECT target_key FROM needs WHERE source_key IN (SELECT key FROM asked)
    UNION
    SELECT n.target_key FROM needs n JOIN requisites r ON r.key = n.source_key
), styling AS (
    -- Requisites on any host: captures within the period, and the last capture before it.
    SELECT fetch_id FROM replayable SEMI JOIN requisites USING (key)
    QUALIFY fetched_at >= coalesce(
        max(fetched_at) FILTER (fetched_at <= $since) OVER (PARTITION BY key), '-infinity'
    )
), chosen AS MATERIALIZED (
    SELECT fetch_id, refers_to FROM replayable
    WHERE fetch_id IN (SELECT fetch_id FROM asked UNION FROM styling)
)
FROM whole WHERE fetch_id IN (SELECT fetch_id FROM chosen UNION SELECT refers_to FROM chosen)
