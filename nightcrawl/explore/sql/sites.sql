-- The hosts that were contacted or have pages, the largest first.
SELECT host, coalesce(pages, 0) AS pages, coalesce(documents, 0) AS documents, changed_at,
    count(*) OVER () AS total, coalesce(sum(documents) OVER (), 0)::BIGINT AS all_documents
FROM (
    SELECT host, count(*) AS pages, count(*) FILTER (excluded ISNULL) AS documents,
        max(last_changed_at) FILTER (excluded ISNULL) AS changed_at
    FROM stored.gate GROUP BY host
) FULL JOIN (SELECT host FROM stored.hosts) USING (host)
ORDER BY documents DESC NULLS LAST, pages DESC NULLS LAST, host
LIMIT $limit OFFSET $offset
