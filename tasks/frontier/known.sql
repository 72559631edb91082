-- Every known URL of the hosts that follow links at once, and the known redirects of the others.
-- As two scans, of which the second reads few keys.
SELECT md5_number_lower(key) AS hash, host, state = 'redirect' AS redirects
FROM {following} WHERE host IN (SELECT host FROM popped WHERE follows)
UNION ALL
SELECT md5_number_lower(key), host, true
FROM {others} WHERE state = 'redirect' AND host IN (SELECT host FROM popped WHERE NOT follows)
ORDER BY hash
