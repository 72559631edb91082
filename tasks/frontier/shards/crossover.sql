-- Links that were left to other shards, queued again. Their seeds stay theirs.
SELECT * REPLACE ('queued' AS state, NULL AS reason, NULL AS detail, NULL AS rules)
FROM stored.frontier
WHERE reason = 'other_shard' AND discovered_from IS NOT NULL
LIMIT $most
