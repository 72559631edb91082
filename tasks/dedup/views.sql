-- The documents of the hosts that have been visited `since`, with a digest of what each is the
-- first of its host to say. Pages that are no list or form come first, and then the plainest URL.
-- A view that has not been fetched since takes no part: it may quote what its site no longer says.
WITH starts AS (
    SELECT DISTINCT unnest([key, redirects_to]) AS key, true AS is_start
    FROM stored.frontier WHERE url = seed
),
candidates AS MATERIALIZED (
    SELECT key, host, p.seed, excluded NOTNULL AS was_view, own_statements NOTNULL AS is_index,
        (p.url = p.seed OR is_start) IS true AS is_seed, len(statements) AS size,
        len(targets) AS listed,
        row_number() OVER (ORDER BY
            is_index AND NOT is_seed, contains(key, '?'),
            len(string_split_regex(rtrim(key, '/'), '[/&]')), len(key), key
        ) AS rank
    FROM stored.gate p JOIN stored.fingerprints f USING (key) LEFT JOIN starts USING (key)
    WHERE host IN (SELECT host FROM stored.pages WHERE fetched_at >= $since) AND len(statements) > 0
        AND (excluded ISNULL OR excluded = 'view' AND fetched_at >= $since)
),
said AS (
    SELECT * EXCLUDE (statement), statement >> $kind_bits AS wording,
        statement % (1 << $kind_bits) AS kind
    FROM (
        SELECT host, rank, size, is_index, contains(key, '?') AS has_query,
            unnest(coalesce(own_statements, statements)) AS statement
        FROM stored.fingerprints JOIN candidates USING (key)
    )
),
-- A sentence that only lists have may be a thread's, taken for a list. So the shortest keeps it too.
firsts AS (
    SELECT wording, min(rank) AS first, if(bool_and(is_index),
        arg_min(rank, size::BIGINT << 32 | rank) FILTER (kind = $sentence AND NOT has_query), NULL
    ) AS shortest
    FROM said WHERE kind <> $byline GROUP BY host, wording
),
owners AS (
    SELECT rank, bit_xor(wording) AS digest
    FROM (SELECT wording, unnest([first, nullif(shortest, first)]) AS rank FROM firsts)
    GROUP BY rank
)
SELECT key, seed, listed, is_seed, digest
FROM candidates LEFT JOIN owners USING (rank)
WHERE was_view OR is_index OR digest ISNULL OR contains(key, '/_sources/')
