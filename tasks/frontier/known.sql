-- Every known URL of the hosts that follow links at once, and the known redirects of the others.
-- As two scans, each of which can skip most of a large frontier.
WITH near AS NOT MATERIALIZED (
    SELECT md5_number_lower(key) AS hash, host, state FROM stored.frontier
    WHERE bucket BETWEEN $first_bucket AND $last_bucket
)
SELECT hash, host, state = 'redirect' AS redirects
FROM near WHERE host IN (SELECT host FROM popped WHERE follows)
UNION ALL
SELECT hash, host, true
FROM near WHERE state = 'redirect' AND host IN (SELECT host FROM popped WHERE NOT follows)
ORDER BY hash
