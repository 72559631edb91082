-- The documents of a selection. A duplicate counts as a document if its original is a document
-- outside the selection, and no better duplicate inside contains all of its statements.
CREATE TABLE substitutes AS
WITH inside AS MATERIALIZED (
    SELECT key, kept_key, excluded, first_seen_at
    FROM stored.gate p LEFT JOIN (SELECT url AS seed, tags FROM stored.seeds) USING (seed)
    WHERE on_site(host, url) AND tagged(coalesce(tags, []))
),
copies AS MATERIALIZED (
    SELECT key, c.kept_key, statements, row_number() OVER (
        PARTITION BY c.kept_key ORDER BY len(statements) DESC, len(key), c.first_seen_at, key
    ) AS rank
    FROM inside c JOIN stored.fingerprints USING (key)
    WHERE excluded = 'duplicate' AND c.kept_key NOT IN (SELECT key FROM inside)
        AND c.kept_key IN (SELECT key FROM stored.gate WHERE excluded ISNULL)
    QUALIFY row_number() OVER (
        PARTITION BY c.kept_key, statements ORDER BY len(key), c.first_seen_at, key
    ) = 1
)
SELECT md5(key) AS page_id FROM copies c
WHERE NOT EXISTS (
    FROM copies better
    WHERE better.kept_key = c.kept_key AND better.rank < c.rank
        AND list_has_all(better.statements, c.statements)
);

CREATE VIEW selected AS FROM pages
WHERE on_site(host, url) AND tagged(tags) AND (excluded ISNULL OR page_id IN (FROM substitutes))
