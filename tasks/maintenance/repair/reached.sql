-- The seed and the depth of each URL, along links and redirects from those for which they are known.
CREATE TEMP TABLE reached AS
WITH RECURSIVE edges AS MATERIALIZED (
    SELECT source_key, target_key, (c.role = 'page' AND l.role <> 'requisite')::INT AS step
    FROM stored.links l JOIN captures c USING (fetch_id)
    UNION ALL
    SELECT key, identity_of(location), 0 FROM last_requests WHERE location NOTNULL
), roots AS (
    SELECT key, seed, depth FROM stored.frontier WHERE seed NOTNULL
    UNION ALL
    SELECT identity_of(seed), seed, 0 FROM (
        SELECT url AS seed FROM stored.seeds UNION SELECT seed FROM stored.pages WHERE seed NOTNULL
    )
), way(key, seed, depth) USING KEY (key) AS (
    SELECT key, arg_min(seed, depth), min(depth) FROM roots GROUP BY key
    UNION ALL
    SELECT e.target_key, arg_min(w.seed, w.depth + e.step), min(w.depth + e.step)
    FROM way w JOIN edges e ON e.source_key = w.key
    LEFT JOIN recurring.way known ON known.key = e.target_key
    WHERE known.key IS NULL OR w.depth + e.step < known.depth
    GROUP BY e.target_key
)
FROM way
