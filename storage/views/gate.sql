-- The filters that keep a page out of `documents`. The first that it fails gives the reason.
SELECT p.*, f.simhash, f.duplicate_of, f.kept_key, f.similar_to, CASE
    WHEN p.gone THEN 'gone'
    WHEN p.follow_only = 'setting' THEN 'follow_only'
    WHEN p.noindex THEN 'noindex'
    WHEN p.quality NOT IN ('ok', 'thin', 'spam') THEN p.quality
    WHEN f.duplicate_of NOTNULL THEN 'duplicate'
    -- Store format 2 marked views in `follow_only`.
    WHEN v.key NOTNULL OR p.follow_only NOTNULL THEN 'view'
END AS excluded
FROM stored.pages p
-- With the URL in the join, a filter on it reaches both tables.
LEFT JOIN stored.fingerprints f ON f.key = p.key AND f.url = p.url
LEFT JOIN (SELECT key FROM stored.exclusions WHERE until ISNULL AND reason = 'view') v ON v.key = p.key
