-- What was known of each of `visited_hosts`, in the order given. Evidence of another size is from
-- a release that knew other kinds of host. It is gathered again as the pages are visited.
SELECT
    if(octet_length(evidence) = $size, evidence, NULL) AS evidence,
    coalesce(true_hints, 0) AS true_hints,
    coalesce(false_hints, 0) AS false_hints,
    coalesce(owed_hints, 0) AS owed_hints,
    greatest(visited_at, $now) AS visited_at,
    greatest(epoch($now) - epoch(known.visited_at), 0) / 86400 AS days_since,
    coalesce(seen_changes, 0) AS seen_changes,
    coalesce(seen_days, 0) AS seen_days,
    coalesce(visited_pages, 0) AS visited_pages,
    fit
FROM visited_hosts LEFT JOIN stored.host_estimates known USING (host)
ORDER BY place
