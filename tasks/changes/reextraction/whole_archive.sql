-- Every stored version, then each URL's latest capture where that has not been taken as its text.
SELECT * FROM (
    FROM (WITH wanted AS (SELECT version_id FROM stored.texts) FROM ({versions}))
    UNION ALL BY NAME
    SELECT c.fetch_id, c.run_id, f.key, c.url, f.host, f.role, f.seed,
        greatest(c.fetched_at, p.fetched_at) AS fetched_at, 'body' AS sight, c.content_type,
        c.warc_file, c.warc_offset, c.warc_length, p.canonical,
        coalesce(p.noindex, false) AS noindex, coalesce(p.noai, false) AS noai,
        coalesce(p.ai_barred, false) AS ai_barred, false AS repeat, 0 AS new_links
    FROM stored.frontier f
    JOIN stored.fetches c ON c.fetch_id = f.capture_id
    LEFT JOIN stored.pages p ON p.key = f.key
    ANTI JOIN stored.pending q ON q.key = f.key
    WHERE f.role = 'page' AND c.outcome = 'ok' AND c.warc_file NOTNULL AND f.state <> 'gone'
        AND (p.key IS NULL OR p.problem NOTNULL OR c.fetched_at > p.fetched_at)
        AND p.version_id IS DISTINCT FROM f.capture_id
)
ORDER BY version_id NULLS LAST, sight, warc_file, warc_offset
