-- A score that has barely moved is not worth a write.
SELECT f.* REPLACE (r.rank AS score)
FROM stored.frontier f JOIN (
    SELECT node, rank FROM nodes JOIN ranks USING (id) WHERE abs(rank - score) > 0.05 * score
) r ON r.node = hash(f.key)
