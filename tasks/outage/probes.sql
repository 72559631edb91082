-- The pages that best show whether each of `sites` is up: the one nearest its seed, then one from
-- each of several sections, so that a deleted section does not speak for the site.
WITH sound AS (
    SELECT s.origin, p.key, f.depth, hash(p.key || s.salt) AS luck,
        regexp_extract(p.key, '^[^/]*//[^/]*/([^/?]*/)?') AS section,
        regexp_extract(p.key, '^[^?]*/') AS folder
    FROM stored.pages p
    JOIN sites s ON s.host = p.host AND starts_with(p.key, s.origin || '/')
    JOIN stored.frontier f ON f.key = p.key
    WHERE NOT p.gone AND p.problem IS NULL AND f.state <> 'skipped' AND f.seed NOTNULL
        AND p.key NOT IN (SELECT key FROM stored.fingerprints WHERE canonical NOTNULL)
),
ranked AS (
    SELECT *,
        row_number() OVER (PARTITION BY origin ORDER BY depth, length(key), key) > 1 AS inner_page,
        row_number() OVER (PARTITION BY origin, section ORDER BY luck) AS in_section,
        row_number() OVER (PARTITION BY origin, folder ORDER BY luck) AS in_folder
    FROM sound
)
SELECT origin, min_by(key, (inner_page, in_folder, in_section, luck), $most) AS keys
FROM ranked GROUP BY origin
