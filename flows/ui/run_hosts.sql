-- What a run asked of each host, with the troubled ones first.
WITH asked AS (
    SELECT host,
        count(*) FILTER (role = 'page') AS pages,
        count(*) FILTER (role = 'page' AND outcome = 'failed') AS failed,
        coalesce(sum(bytes) // 1000, 0)::BIGINT AS kilobytes,
        median(elapsed_ms)::BIGINT AS latency
    FROM stored.fetches WHERE run_id = $run_id AND role <> 'rendered' GROUP BY host
), seen AS (
    SELECT host, count(*) FILTER (kind = 'new') AS new, count(*) FILTER (kind <> 'new') AS changed
    FROM stored.reported
        WHERE run_id = $run_id GROUP BY host
)
SELECT host AS "Host", pages AS "Pages", failed AS "Failed", coalesce(new, 0) AS "New",
    coalesce(changed, 0) AS "Other changes", kilobytes AS "kB", latency AS "Median ms"
FROM asked LEFT JOIN seen USING (host)
ORDER BY failed DESC, pages DESC, host
LIMIT $most
