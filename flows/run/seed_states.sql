-- How each seed, or the end of its redirects, has fared.
SELECT url, if(state = 'fetched', NULL, detail) AS detail,
    coalesce(reason IN (
        'dns', 'connection', 'tls', 'proxy', 'timeout', 'robots_unreachable', 'private_address'
    ), false) AS unreached
FROM stored.frontier SEMI JOIN starts USING (key)
WHERE state <> 'redirect'
ORDER BY url
