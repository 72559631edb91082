-- Where each kept capture lies in the `copies` of the files.
CREATE OR REPLACE TEMP TABLE moves AS
SELECT old_file, old_offset, path AS new_file,
    (info_length + sum(copied) OVER (PARTITION BY old_file ORDER BY old_offset) - copied)::BIGINT
        AS new_offset
FROM (SELECT *, length + coalesce(octet_length(request), 0) AS copied FROM capture_bytes)
JOIN copies USING (old_file)
WHERE kept
