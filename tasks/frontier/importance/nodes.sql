-- The URLs that are ranked. Hashes stand for keys: a collision could only misrank a page.
CREATE OR REPLACE TEMP TABLE nodes AS
SELECT (row_number() OVER () - 1)::INT AS id, hash(key) AS node,
    if(redirects_to IS NULL AND capture_id NOTNULL, hash(capture_id), NULL) AS capture,
    if(redirects_to NOTNULL, hash(redirects_to), NULL) AS redirect,
    coalesce(s.weight, 0) AS weight, coalesce(v.traffic, 0) AS traffic
FROM stored.frontier
LEFT JOIN (SELECT hash(key) AS start, max(weight) AS weight FROM seeds GROUP BY ALL) s
    ON s.start = hash(frontier.key)
LEFT JOIN visits v USING (key)
WHERE state <> 'skipped' AND role = 'page'
