-- Every stored version, then each URL's latest capture where that is not its current version's.
SELECT * FROM (
    SELECT t.version_id AS fetch_id, NULL AS run_id, t.key, t.url, p.host, 'page' AS role, p.seed,
        t.fetched_at, 'again' AS sight, t.content_type, t.warc_file, t.warc_offset, t.warc_length
    FROM stored.texts t JOIN stored.pages p USING (key)
    WHERE t.warc_file IS NOT NULL
    UNION ALL BY NAME
    SELECT c.fetch_id, c.run_id, f.key, c.url, f.host, f.role, f.seed,
        greatest(c.fetched_at, p.fetched_at) AS fetched_at, 'body' AS sight, c.content_type,
        c.warc_file, c.warc_offset, c.warc_length, p.canonical,
        coalesce(p.noindex, false) AS noindex, coalesce(p.noai, false) AS noai,
        coalesce(p.ai_barred, false) AS ai_barred, false AS repeat, 0 AS new_links,
        NULL::DOUBLE AS min_days, NULL::DOUBLE AS max_days
    FROM stored.frontier f
    JOIN stored.fetches c ON c.fetch_id = f.capture_id
    LEFT JOIN stored.pages p ON p.key = f.key
    ANTI JOIN stored.pending q ON q.key = f.key
    WHERE f.role = 'page' AND c.outcome = 'ok' AND c.warc_file NOTNULL AND f.state <> 'gone'
        AND p.version_id IS DISTINCT FROM f.capture_id
)
LEFT JOIN selectors USING (seed)
ORDER BY sight, warc_file, warc_offset
