-- The seeds that a run takes (`chosen`), and those whose stored rows it changes, each key once.
-- `listed` are the seeds of [[site]] tables, and `asked` those that the run was given.
WITH firsts AS NOT MATERIALIZED (
    SELECT key, url, place, coalesce(tags, []) AS tags
    FROM asked LEFT JOIN sites USING (site)
    WHERE place IN (SELECT min(place) FROM asked GROUP BY hash(key))
),
joined AS (
    SELECT r, l.key IS NOT NULL AS is_listed, a.key IS NOT NULL AS is_asked,
        coalesce(r.url, l.url, a.url) AS url,
        coalesce(r.added_at, $now) AS added_at,
        CASE
            WHEN is_asked AND a.url NOT IN (FROM named) THEN 'command'
            ELSE coalesce(r.source, 'config')
        END AS source,
        CASE
            WHEN r.state = 'paused' OR NOT (is_listed OR is_asked) THEN r.state ELSE 'active'
        END AS state,
        coalesce(a.tags, l.tags, r.tags) AS tags,
        coalesce(-a.place - 1, r.place, l.place + (SELECT count(*) FROM remembered)) AS place,
        l.tags AS listed_tags
    FROM remembered r FULL JOIN listed l USING (key) FULL JOIN firsts a USING (key)
),
judged AS (
    SELECT j.url, j.added_at, j.state, j.place, j.r,
        -- A run that does not remember its seeds stores only what the [[site]] tables say.
        is_asked AND $remember AS kept,
        CASE WHEN kept THEN j.source ELSE coalesce(j.r.source, 'config') END AS source,
        CASE WHEN kept THEN j.tags ELSE coalesce(listed_tags, j.r.tags) END AS tags,
        CASE WHEN kept THEN o.scope ELSE j.r.scope END AS scope,
        CASE WHEN kept THEN o.include ELSE j.r.include END AS include,
        CASE WHEN kept THEN o.exclude ELSE j.r.exclude END AS exclude,
        CASE WHEN kept THEN o.max_depth ELSE j.r.max_depth END AS max_depth,
        CASE WHEN kept THEN o.requisites ELSE j.r.requisites END AS requisites,
        CASE WHEN kept THEN o.render ELSE j.r.render END AS render,
        kept OR is_listed AS stored,
        CASE
            WHEN EXISTS (FROM asked) THEN is_asked
            ELSE j.state = 'active' AND (j.source <> 'config' OR is_listed)
        END AS chosen
    FROM joined j, options o
)
SELECT url, source, state, scope, include, exclude, max_depth, requisites, render, tags, added_at,
    chosen, hash(scope, include::TEXT, exclude::TEXT, max_depth, requisites, render) AS options,
    stored AND (source, state, scope, include, exclude, max_depth, requisites, render, tags)
        IS DISTINCT FROM
        (r.source, r.state, r.scope, r.include, r.exclude, r.max_depth, r.requisites, r.render, r.tags)
        AS changed
FROM judged WHERE chosen OR changed
ORDER BY place
