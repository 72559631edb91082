-- Assign each statement of a host to the first page that has it, and return the pages fetched
-- `since` that may be views. `digest` is a hash of a page's assigned statements, or null for none.
-- Pages that are not lists or forms come first, and then the simplest URLs. A view that has not
-- been fetched since is left out, because it may quote text that its site has removed.
WITH starts AS (
    SELECT DISTINCT unnest([key, redirects_to]) AS key, true AS is_start
    FROM (
        -- An imported site has no seed, so its front page stands for one.
        SELECT key, redirects_to FROM near.frontier
        WHERE coalesce(url = seed, regexp_full_match(key, '[^/]*//[^/]*/')) AND host IN (FROM hosts)
        UNION ALL FROM moved_seeds
    )
),
candidates AS MATERIALIZED (
    SELECT key, host, p.seed, excluded NOTNULL AS was_view, own_statements NOTNULL AS is_index,
        (p.url = p.seed OR is_start) IS true AS is_seed, len(statements) AS size,
        len(targets) AS listed, fetched_at >= $since AS is_fresh,
        row_number() OVER (ORDER BY
            is_index AND NOT is_seed, contains(key, '?'),
            len(string_split_regex(rtrim(key, '/'), '[/&]')), len(key), key
        ) AS rank
    FROM near.gate p JOIN near.fingerprints f USING (key) LEFT JOIN starts USING (key)
    WHERE host IN (FROM hosts) AND len(statements) > 0
        AND (excluded ISNULL OR excluded = 'view' AND fetched_at >= $since)
),
statements_by_page AS NOT MATERIALIZED (
    SELECT * EXCLUDE (statement), statement >> $kind_bits AS wording,
        statement % (1 << $kind_bits) AS kind
    FROM (
        SELECT host, rank, size, is_index, is_fresh, contains(key, '?') AS has_query,
            unnest(coalesce(own_statements, statements)) AS statement
        FROM near.fingerprints JOIN candidates USING (key)
    )
),
-- If only lists have a sentence, one of them may really be a thread. So the shortest gets it too.
firsts AS MATERIALIZED (
    SELECT wording, min(kind) AS kind, min(rank) AS first, if(bool_and(is_index),
        arg_min(rank, size::BIGINT << 32 | rank) FILTER (kind = $sentence AND NOT has_query), NULL
    ) AS shortest,
        min(rank) FILTER (NOT is_index) AS first_plain, max(rank) FILTER (NOT is_index) AS last_plain,
        count(*) FILTER (NOT is_index) AS plain  -- of the pages that are not lists or forms
    FROM statements_by_page
    SEMI JOIN (SELECT wording FROM statements_by_page WHERE is_fresh) USING (wording)
    WHERE NOT list_contains($ignored, kind) GROUP BY host, wording
),
owners AS (
    SELECT rank, bit_xor(wording) AS digest,
        bool_and(list_contains($of_a_message, kind)) AS may_be_message
    FROM (SELECT wording, kind, unnest([first, nullif(shortest, first)]) AS rank FROM firsts)
    GROUP BY rank
),
-- If exactly two pages have a sentence, they may be a message's own page and its thread.
threads AS (
    SELECT pair.one AS rank, max(thread.key) AS thread
    FROM (
        SELECT unnest([first_plain, last_plain]) AS one, unnest([last_plain, first_plain]) AS other
        FROM firsts WHERE kind = $sentence AND plain = 2 AND first_plain < last_plain
    ) pair JOIN candidates thread ON thread.rank = pair.other AND NOT thread.is_seed
    GROUP BY ALL
)
SELECT key, seed, listed, is_seed, digest, if(may_be_message IS NOT false, thread, NULL) AS in_thread
FROM candidates LEFT JOIN owners USING (rank) LEFT JOIN threads USING (rank)
WHERE is_fresh
    AND (was_view OR is_index OR digest ISNULL OR in_thread NOTNULL OR contains(key, '/_sources/'))
