-- The page that is kept in this one's place, the other copies of the kept page, and a near copy.
WITH own AS MATERIALIZED (
    SELECT coalesce(kept_key, key) AS kept, similar_key FROM stored.fingerprints WHERE key = $key
)
SELECT url, CASE
        WHEN key = kept THEN 'original' WHEN kept_key = kept THEN 'copy' ELSE 'similar'
    END AS relation,
    count(*) OVER () AS total
FROM stored.fingerprints, own
WHERE key <> $key AND (key = kept OR kept_key = kept OR key = own.similar_key)
ORDER BY relation = 'copy', relation, url LIMIT $most
