-- Every known URL of the hosts that follow links at once, and the known redirects of the others.
SELECT md5_number_lower(key) AS hash, host, state = 'redirect' AS redirects
FROM stored.frontier JOIN popped USING (host)
WHERE bucket BETWEEN $first_bucket AND $last_bucket AND (follows OR state = 'redirect')
ORDER BY hash
