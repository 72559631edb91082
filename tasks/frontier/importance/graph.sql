-- The link graph among wanted URLs, by number. A redirect counts as a link.
CREATE OR REPLACE TEMP TABLE nodes AS
SELECT row_number() OVER ()::INT AS id, key, capture_id, redirects_to, score,
    coalesce(s.weight, 0) AS weight,
    -- Scaled so that all traffic together weighs as much as the uniform random jumps.
    coalesce(b.traffic / nullif(sum(b.traffic) OVER (), 0) * count(*) OVER (), 0) AS traffic
FROM stored.frontier
LEFT JOIN (SELECT hash(key) AS start, max(weight) AS weight FROM seeds GROUP BY ALL) s
    ON s.start = hash(frontier.key)
LEFT JOIN visits b USING (key)
WHERE state <> 'skipped' AND role = 'page';

CREATE OR REPLACE TEMP TABLE edges AS
SELECT source, target, (1 / count(*) OVER (PARTITION BY source))::FLOAT AS share FROM (
    SELECT s.id AS source, t.id AS target
    FROM stored.links l
    JOIN nodes s ON s.capture_id = l.fetch_id
    JOIN nodes t ON t.key = l.target_key
    WHERE NOT l.nofollow AND s.redirects_to IS NULL
    UNION ALL
    SELECT s.id, t.id FROM nodes s JOIN nodes t ON t.key = s.redirects_to
) WHERE source <> target;

CREATE OR REPLACE TEMP TABLE ranks AS SELECT id, 1::DOUBLE AS rank FROM nodes
