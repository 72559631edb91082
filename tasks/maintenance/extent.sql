-- What a purge would erase, and the pages elsewhere that may hold the same text.
SELECT
    (SELECT count(*) FROM stored.pages WHERE purged_key(key)) AS pages,
    (SELECT count(*) FROM stored.texts WHERE purged_key(key)) AS versions,
    (SELECT count(*) FROM stored.fetches WHERE purged_key(key)) AS requests,
    (SELECT count(*) FROM stored.frontier WHERE purged_key(key)) AS urls,
    (SELECT count(*) FROM stored.seeds WHERE state <> 'removed' AND purged_seed(url)) AS seeds,
    (SELECT count(*) FROM purged_watches) AS watches,
    ARRAY(
        SELECT url FROM stored.pages
        WHERE NOT purged_key(key) AND key IN (
            SELECT key FROM stored.fingerprints WHERE coalesce(kept_key, key) IN (
                SELECT coalesce(kept_key, key) FROM stored.fingerprints WHERE purged_key(key)
            )
            UNION ALL
            SELECT redirects_to FROM stored.frontier WHERE purged_key(key)
        )
        ORDER BY url
    ) AS relatives
