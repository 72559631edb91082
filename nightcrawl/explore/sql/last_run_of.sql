-- The latest crawl that included a seed. A run lists only its first 1,000 seeds.
FROM runs
WHERE kind IN ('crawl', 'nightly', 'adhoc')
    AND (len(seeds) IN (0, 1000) OR list_contains(seeds, $seed))
ORDER BY started_at DESC LIMIT 1
