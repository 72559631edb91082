-- One row per link in the latest capture of a page, sitemap or feed.
SELECT
    f.url AS source,  -- The page that holds the link.
    coalesce(t.url, l.target) AS target,  -- Where it points, spelled as in the other views.
    l.anchor,  -- The link's text.
    l.nofollow,  -- Whether the link or its page says nofollow.
    l.role  -- page, sitemap, feed or requisite.
FROM stored.links l
JOIN stored.frontier f ON f.capture_id = l.fetch_id
LEFT JOIN stored.frontier t ON t.key = l.target_key
