-- Every known URL of the hosts whose lease follows links, and the known redirects of other hosts.
-- The second scan reads few keys. A lease follows a redirect without reading its frontier row, so a
-- URL with an `action` is not flagged as a redirect, and waits until it is popped.
SELECT md5_number_lower(key) AS hash, host, state = 'redirect' AND action IS NULL AS redirects
FROM {following} WHERE host IN (SELECT host FROM popped WHERE follows)
UNION ALL
SELECT md5_number_lower(key), host, true
FROM {others} WHERE state = 'redirect' AND action IS NULL
    AND host IN (SELECT host FROM popped WHERE NOT follows)
ORDER BY hash
