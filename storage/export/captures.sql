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
), embeds AS MATERIALIZED (
    SELECT DISTINCT source_key, target_key FROM stored.links WHERE role = 'requisite'
), redirects AS MATERIALIZED (
    SELECT fetch_id, key, location FROM replayable WHERE outcome = 'redirect'
), needs AS MATERIALIZED (
    FROM embeds
    -- A redirect's target may be spelled otherwise than it was fetched. Its key is then in the
    -- frontier if the redirect was crawled, and in `links` if it was imported.
    UNION
    SELECT r.key, target.key FROM redirects r JOIN replayable target ON target.url = r.location
    UNION
    SELECT key, redirects_to FROM stored.frontier WHERE redirects_to IS NOT NULL
    UNION
    SELECT source_key, target_key FROM stored.links SEMI JOIN redirects USING (fetch_id)
), requisites(key) AS (
    SELECT target_key FROM embeds WHERE source_key IN (SELECT key FROM asked)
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
SELECT c.*,
    -- A replay tool takes a revisit's head from the revisit record, and its body from the original.
    -- That gives an empty page for a 304, and a garbled one for another encoding or framing.
    coalesce(c.status = 304 OR c.bytes <> original.bytes, false) AS head_misleads
FROM whole c
LEFT JOIN whole original ON original.fetch_id = c.refers_to
WHERE c.fetch_id IN (SELECT fetch_id FROM chosen UNION SELECT refers_to FROM chosen)
