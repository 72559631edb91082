-- What was known of each of `visited_hosts`, in the order given. Evidence of another size is from
-- a release that knew other kinds of host. It is gathered again as the pages are visited.
SELECT
    if(octet_length(evidence) = $size, evidence, NULL) AS evidence,
    coalesce(true_hints, 0) AS true_hints,
    coalesce(false_hints, 0) AS false_hints,
    coalesce(owed_hints, 0) AS owed_hints
FROM visited_hosts LEFT JOIN stored.host_estimates USING (host)
ORDER BY place
