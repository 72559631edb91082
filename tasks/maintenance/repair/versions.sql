-- The captures to extract again: of versions that have no text, or not the text that a page has.
WITH wanted AS (
    SELECT version_id FROM (
        SELECT unnest([version_id, previous_version_id]) AS version_id FROM stored.changes
        UNION ALL
        SELECT version_id FROM stored.pages
    ) ANTI JOIN stored.texts USING (version_id)
    UNION
    SELECT version_id FROM stored.pages p JOIN stored.texts t USING (version_id)
    WHERE p.digest <> t.digest
)
SELECT c.* REPLACE (coalesce(p.url, c.url) AS url), wanted.version_id, coalesce(p.seed, f.seed) AS seed
FROM wanted JOIN stored.fetches c ON c.fetch_id = wanted.version_id
LEFT JOIN stored.pages p USING (key)
LEFT JOIN stored.frontier f USING (key)
WHERE c.warc_file NOTNULL
