-- What was known of each of `visited_hosts`, in the order given.
SELECT evidence, coalesce(true_hints, 0) AS true_hints, coalesce(false_hints, 0) AS false_hints
FROM visited_hosts LEFT JOIN stored.host_estimates USING (host)
ORDER BY place
