-- The main sitemaps and feeds of each host in `feeds` that dates its pages. A blog may have a feed
-- for every post, so only a few count. A sitemap with a date in a sitemap index needs no polling.
WITH known AS NOT MATERIALIZED (
    SELECT key, host, role, state, depth, score, hinted_at FROM near.frontier
    SEMI JOIN feeds USING (host)
)
SELECT key FROM known
WHERE role IN ('sitemap', 'feed') AND state = 'fetched' AND hinted_at IS NULL
    AND host IN (SELECT host FROM known WHERE role = 'page' AND hinted_at IS NOT NULL)
QUALIFY row_number() OVER (PARTITION BY host, role ORDER BY depth, score DESC, length(key), key)
    <= if(role = 'sitemap', 4, 2)
