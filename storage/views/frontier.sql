-- One row per known URL.
SELECT
    f.url,  -- The address, as first written.
    f.host,  -- Its host name.
    f.role,  -- page, sitemap, feed or requisite.
    f.state,  -- queued, fetched, redirect, retry, failed, gone or skipped.
    coalesce(f.reason, CASE WHEN f.state = 'queued' THEN h.reason END)
        AS reason,  -- What stopped it, as a code.
    f.detail,  -- The exact rule or fault, as a sentence.
    f.depth,  -- Links from a seed.
    f.discovered_from,  -- The page, sitemap or feed that first named it.
    f.discovered_at,  -- When it was first named.
    f.seed,  -- The seed whose scope it was last judged under.
    f.score,  -- Its importance; an average page has about 1.
    f.change_rate,  -- Estimated changes a day.
    f.visited_at,  -- When it was last fetched or turned down.
    f.next_visit_at,  -- When it is next due.
    f.hinted_at,  -- Its latest date in a sitemap or feed.
    f.redirects_to  -- The normal form of the URL that it redirects to.
FROM stored.frontier f
LEFT JOIN stored.hosts h USING (host)
