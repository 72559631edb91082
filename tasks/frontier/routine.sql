-- The `routine` of each host in `known`, which holds rows of the frontier. A page is checked once
-- in as many schedule gaps as its host has `turns`. Other queries continue from here.
exempt AS (
    SELECT unnest($exempt::TEXT[])
),
counted AS MATERIALIZED (
    SELECT host,
        count(*) FILTER (role = 'page' AND junk IS NOT true) AS pages,
        count(*) FILTER (role = 'page') AS with_junk,
        count(*) FILTER (role <> 'page') AS feeds,
        bool_or(hinted_at NOTNULL) AS has_dates,
        max(visited_at) FILTER (role = 'page' AND hinted_at > discovered_at) AS redated_visit_at
    FROM known
    WHERE $gap::DOUBLE NOTNULL AND state = 'fetched' AND role <> 'requisite'
    GROUP BY host
    HAVING host NOT IN (FROM exempt) AND coalesce('.' || any_value(domain), '') NOT IN (FROM exempt)
        AND bool_or(seed IN (FROM exempt)) IS NOT true
),
routine AS MATERIALIZED (
    -- In a large store `known` may have only part of a host, so the stored totals count too.
    SELECT host, redated_visit_at,
        -- A power of two, so that pages keep their turns when the host grows.
        (2 ** floor(log2(greatest(pages, documents, $fewest) / $fewest)))::BIGINT AS turns,
        greatest(with_junk, total - gone) < 2 * $fewest AS is_small,
        feeds < 2 * $fewest AS has_few_feeds,
        coalesce(is_truthful(true_hints, false_hints, owed_hints), false) AS truthful,
        has_dates AND NOT truthful AND coalesce(false_hints <= true_hints + 3, true) AS on_trial
    FROM counted
    LEFT JOIN (FROM stored.page_totals SEMI JOIN counted USING (host)) USING (host)
    LEFT JOIN (FROM {host_estimates} SEMI JOIN counted USING (host)) USING (host)
)
