-- URLs that were skipped only for being another shard's, and not yet sent at this depth.
SELECT f.key, f.url, f.domain, f.role, f.seed, f.depth, f.hops, f.discovered_from, f.hinted_at
FROM stored.frontier f
SEMI JOIN start_urls s ON f.seed = coalesce(s.seed, s.key)
ANTI JOIN stored.handovers h ON h.key = f.key AND h.shards = $shards AND h.depth <= f.depth
WHERE f.reason = 'other_shard'
LIMIT $most
