-- The pages whose latest capture links to a URL.
SELECT f.url, max(l.anchor) AS anchor, bool_and(l.nofollow) AS nofollow, count(*) OVER () AS total,
    bool_and(bool_and(l.nofollow)) OVER () AS all_nofollow
FROM stored.links l JOIN stored.frontier f ON f.key = l.source_key AND f.capture_id = l.fetch_id
WHERE l.target_key = $key AND f.key <> $key
GROUP BY f.url, f.score ORDER BY f.score DESC, f.url LIMIT $count
