-- For each file that keeps a capture: the end of its warcinfo record, and the byte runs to copy. A
-- run ends before a capture that is removed, or with a replaced request record.
WITH numbered AS (
    SELECT *,
        min(old_offset) OVER (PARTITION BY old_file) AS info_length,
        count(*) FILTER (NOT kept OR request NOTNULL) OVER (
            PARTITION BY old_file ORDER BY old_offset ROWS UNBOUNDED PRECEDING EXCLUDE CURRENT ROW
        ) AS run
    FROM capture_bytes
),
runs AS (
    SELECT old_file, written_at, info_length, run,
        min(old_offset) AS start, max(old_offset + length) AS stop, any_value(request) AS request
    FROM numbered WHERE kept GROUP BY ALL
)
SELECT old_file, written_at, info_length,
    list({start: start, stop: stop, request: request} ORDER BY start) AS runs
FROM runs GROUP BY ALL
