SELECT *, count(*) OVER () AS total FROM stored.reported
WHERE on_site(host, url)
    AND ($start ISNULL OR seen_at >= $start) AND ($end ISNULL OR seen_at <= $end)
    AND ($run_id ISNULL OR run_id = $run_id) AND ($kind ISNULL OR kind = $kind)
-- The first crawl of a site would bury the edits that the same run found.
ORDER BY $run_id NOTNULL AND kind = 'new', seen_at DESC, key
LIMIT $limit OFFSET $offset
