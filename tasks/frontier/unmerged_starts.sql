-- The given start URLs whose rows merge.sql may add or change. Usually there are none.
SELECT number FROM given g
JOIN policies USING (policy)
LEFT JOIN (
    SELECT hash(key) AS known, CASE WHEN capture_id IS NULL THEN score ELSE 'inf' END AS score
    FROM near.frontier
    WHERE depth = 0 AND coalesce(reason, '') NOT IN (
        'nofollow', 'out_of_scope', 'excluded', 'not_included', 'max_depth', 'too_old')
) f ON f.known = hash(g.key)
WHERE f.known IS NULL OR f.score < $seed_score * weight
ORDER BY number
