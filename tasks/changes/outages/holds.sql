-- The responses that await a decision, and the latest responses to probes. `since` is when the page
-- first had this trouble, after it was last sound. A response `is_repeated` if the page has given
-- this text twice in that time, and `is_unique` if no other page has given it.
-- `target` is where up to three redirects end.
WITH urls AS MATERIALIZED (
    SELECT key, state, redirects_to, discovered_at FROM {frontier}
    WHERE key IN (SELECT key FROM stored.held WHERE state = 'probe')
        OR seed IN (SELECT seed FROM stored.held WHERE state = 'held' AND trouble = 'redirect')
)
SELECT h.*, h.state AS stored_state, p.digest AS stored_digest, p.problem,
    min(h.fetched_at) OVER (PARTITION BY h.key, h.trouble) AS since,
    count(*) OVER (PARTITION BY h.key, h.wording) > 1 AS is_repeated,
    count(DISTINCT coalesce(replaces, h.key)) OVER (PARTITION BY origin, wording) AS same_wording,
    count(DISTINCT coalesce(replaces, h.key)) OVER (PARTITION BY origin, h.digest) = 1
        AND same_wording = 1 AS is_unique,
    coalesce(c.redirects_to, b.redirects_to, a.redirects_to, h.canonical) AS target,
    coalesce(d.state, c.state, b.state) IN ('queued', 'retry') AS target_is_due
FROM stored.held h LEFT JOIN near.pages p USING (key) LEFT JOIN urls a USING (key)
LEFT JOIN urls b ON b.key = a.redirects_to
LEFT JOIN urls c ON c.key = b.redirects_to
LEFT JOIN urls d ON d.key = c.redirects_to
WHERE h.state = 'held' OR h.fetched_at > coalesce(p.fetched_at, '-infinity')
QUALIFY h.state = 'held' OR h.state = 'postponed' AND ($last OR h.trouble NOTNULL)
    OR h.state = 'probe' AND h.fetched_at >= a.discovered_at
ORDER BY h.fetched_at
