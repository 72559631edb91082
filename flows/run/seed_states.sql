-- How each seed, or the end of its redirects, has fared. The columns are those of `Seed`.
SELECT url, if(state = 'fetched', NULL, detail) AS problem,
    coalesce(reason IN (
        'dns', 'connection', 'tls', 'proxy', 'timeout', 'robots_unreachable', 'private_address'
    ), false) AS unreached,
    capture_id IS NOT NULL AS captured,
    discovered_at >= $started_at AS new
FROM stored.frontier SEMI JOIN starts USING (key)
WHERE state <> 'redirect' AND reason IS DISTINCT FROM 'other_shard'
ORDER BY url
