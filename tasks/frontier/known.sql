-- Every known URL of the hosts that follow links at once, and the known redirects of the others.
-- As two scans, of which the second reads few keys. A redirect is followed without its row, so one
-- that is marked as an action is left to its own turn.
SELECT md5_number_lower(key) AS hash, host, state = 'redirect' AND action IS NULL AS redirects
FROM {following} WHERE host IN (SELECT host FROM popped WHERE follows)
UNION ALL
SELECT md5_number_lower(key), host, true
FROM {others} WHERE state = 'redirect' AND action IS NULL
    AND host IN (SELECT host FROM popped WHERE NOT follows)
ORDER BY hash
