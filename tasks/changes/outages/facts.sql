-- For each of `sites`: when it last served a page, and the `probes` that best show whether it is
-- up: the page nearest its seed, the one served last, and some from different sections. `recent`
-- are its working pages. `asked` are the URLs that cannot exist which this run has asked for.
WITH withheld AS (  -- pages that were served, and said that their bodies may not be kept
    SELECT key, max(fetched_at) AS withheld_at FROM stored.held
    WHERE sight = 'withheld' AND state = 'released' AND label ISNULL GROUP BY key
), on_site AS NOT MATERIALIZED (
    SELECT p.*, withheld_at, origin, s.state AS outage, hash(p.key) AS id,
        NOT gone AND problem ISNULL AS works
    FROM near.pages p LEFT JOIN withheld USING (key)
    JOIN sites s ON s.host = p.host AND starts_with(p.key, s.origin || '/')
    WHERE $every_page OR p.key IN (FROM newest)
), sample AS MATERIALIZED (  -- all pages, unless a site has over 5,000
    SELECT unnest(list_concat(
        max_by(id, greatest(fetched_at, withheld_at), 5000),
        max_by(id, fetched_at, 1) FILTER (fetched_at > first_seen_at),
        max_by(id, fetched_at, 2000) FILTER (works),
        min_by(id, length(key), 500) FILTER (works),
        min(id, 1000) FILTER (works)
    )) AS id
    FROM on_site GROUP BY origin
), known AS (
    SELECT origin, p.key, p.fetched_at, f.visited_at, f.depth,
        -- An outage tries each page in turn.
        if(outage = 'collapsed', epoch(f.visited_at), id) AS turn,
        regexp_extract(p.key, '^[^/]*//[^/]*/([^/?]*/)?') AS section,
        regexp_extract(p.key, '^[^?]*/') AS folder,
        works AND f.state <> 'skipped' AND f.seed NOTNULL
            AND p.key NOT IN (SELECT key FROM near.fingerprints WHERE canonical NOTNULL) AS sound,
        -- A page that was seen only once may be a parking page, unless it came with many others.
        CASE WHEN withheld_at > p.fetched_at THEN withheld_at
            WHEN p.fetched_at > p.first_seen_at OR $relaunch <= count(DISTINCT p.digest) OVER (
                PARTITION BY origin, epoch(p.first_seen_at)::BIGINT // 86400) THEN p.fetched_at
        END AS served_at
    FROM (FROM on_site SEMI JOIN sample USING (id)) p
    JOIN (FROM near.frontier SEMI JOIN sample ON id = hash(key)) f USING (key)
), ranked AS (
    SELECT *, (
        row_number() OVER (PARTITION BY origin, sound ORDER BY depth, length(key), key) > 1,
        row_number() OVER (PARTITION BY origin, sound ORDER BY served_at DESC, key) > 1,
        row_number() OVER (PARTITION BY origin, sound, folder ORDER BY turn),
        row_number() OVER (PARTITION BY origin, sound, section ORDER BY turn), turn
    ) AS rank FROM known
), of_pages AS (
    SELECT origin, count(*) AS pages, max(served_at) AS up_at,
        min_by(key, rank, $most) FILTER (sound) AS probes,
        max_by({key: key, fetched_at: fetched_at, visited_at: visited_at}, fetched_at, 2000)
            FILTER (sound AND $last AND origin IN (SELECT origin FROM stored.held)) AS recent
    FROM ranked GROUP BY origin
), of_urls AS (  -- new URLs that are due, and those that cannot exist
    SELECT origin, max_by(key, score, 2 * $relaunch) FILTER (f.state = 'queued') AS unfetched,
        bool_or(f.state = 'queued' AND regexp_matches(key, $probe)) AS is_probing,
        list(key) FILTER (regexp_matches(key, $probe)
            AND greatest(discovered_at, visited_at) >= $started_at) AS asked
    FROM near.frontier f JOIN sites s ON s.host = f.host AND starts_with(f.key, s.origin || '/')
    WHERE $last AND capture_id IS NULL AND role = 'page' GROUP BY origin
)
SELECT origin, of_pages.* EXCLUDE (origin) REPLACE (coalesce(of_pages.probes, []) AS probes),
    of_urls.* EXCLUDE (origin), (SELECT count(*) FROM near.pages
        WHERE $last AND host = sites.host AND fetched_at >= $started_at) AS served
FROM sites LEFT JOIN of_pages USING (origin) LEFT JOIN of_urls USING (origin)
