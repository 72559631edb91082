-- A fair, repeatable sample of the pages that compete for the budget, and how many there are.
WITH pages AS NOT MATERIALIZED (
    SELECT key, score, change_rate FROM stored.estimates ANTI JOIN planned USING (key)
    UNION ALL
    SELECT key, score, change_rate FROM planned
)
SELECT score, change_rate, (SELECT count(*) FROM pages) AS population
FROM pages
ORDER BY hash(key)
LIMIT 2000
