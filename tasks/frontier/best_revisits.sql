-- The most valuable revisits, by host. Each host's best revisit goes first, unless all of that
-- host's revisits are ahead of their plan. Continues due.sql.
, offered AS NOT MATERIALIZED (
    SELECT key, host, priority, ahead_of_plan FROM due WHERE category = 'revisit' AND retry_at IS NULL
)
SELECT host, list(key) AS keys FROM (
    SELECT key, host FROM offered
    JOIN (
        SELECT host, max(priority) AS best, bool_and(ahead_of_plan) AS can_wait FROM offered GROUP BY host
    ) USING (host)
    ORDER BY priority = best AND NOT can_wait AND $each_host DESC, priority DESC,
        hash(key)  -- so that a tie depends on neither the order of files nor a host's name
    LIMIT $revisits
) GROUP BY host
