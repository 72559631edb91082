-- One round of the power method. Pages without links pass their rank to all, as the jumps do.
CREATE OR REPLACE TEMP TABLE ranks AS
WITH received AS MATERIALIZED (
    SELECT target AS id, $damping * sum(rank * share) AS rank
    FROM edges JOIN ranks ON ranks.id = source GROUP BY target
),
jumps AS (
    SELECT id, $base * (1 + traffic) + weight AS jump FROM nodes
)
SELECT id, coalesce(rank, 0) + jump / (SELECT sum(jump) FROM jumps)
    * ((SELECT count(*) FROM nodes) - (SELECT coalesce(sum(rank), 0) FROM received)) AS rank
FROM jumps LEFT JOIN received USING (id)
