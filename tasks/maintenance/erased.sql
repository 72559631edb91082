-- What lets a later `export --since` report the deletions. A seed's pages lose its tags.
SELECT md5(key) AS page_id FROM stored.pages WHERE purged_key(key)
UNION
SELECT md5(url) FROM stored.seeds WHERE purged_seed(url)
