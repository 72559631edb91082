-- The seeds that the runs or the frontier name, each with the options of the last run given it.
-- One that no run was given came from a [[site]], unless a run had more seeds than it lists.
WITH given AS (
    SELECT unnest(seeds) AS url, kind, settings::JSON AS settings, started_at FROM stored.runs
    WHERE kind <> 'monitor'
), last AS (
    SELECT url, arg_max(settings, started_at) AS settings, min(started_at) AS added_at,
        bool_and(kind = 'adhoc') AS maybe_once
    FROM given GROUP BY url
), named AS (
    SELECT seed AS url, min(discovered_at) AS added_at FROM stored.frontier
    WHERE seed NOTNULL AND md5(seed) NOT IN (SELECT page_id FROM stored.erased) GROUP BY seed
), long AS (
    SELECT arg_max(settings::JSON, started_at) AS settings FROM stored.runs WHERE len(seeds) >= 1000
), found AS (
    SELECT url, coalesce(l.added_at, n.added_at) AS added_at, maybe_once,
        coalesce(l.settings, (FROM long)) AS given
    FROM last l FULL JOIN named n USING (url)
)
SELECT url, added_at,
    if(given IS NULL, 'config', 'command') AS source,
    if(maybe_once, 'paused', 'active') AS state,
    given ->> 'scope' AS scope,
    (given -> 'include')::VARCHAR[] AS include,
    (given -> 'exclude')::VARCHAR[] AS exclude,
    (given ->> 'max_depth')::INT AS max_depth,
    (given ->> 'requisites')::BOOLEAN AS requisites,
    given ->> 'render' AS render
FROM found
WHERE identity_of(url) NOT IN (SELECT identity_of(url) FROM stored.seeds)
QUALIFY 1 = row_number() OVER (PARTITION BY identity_of(url) ORDER BY added_at)
