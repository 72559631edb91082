-- The slices of each `wanted` host: the best for each category, then the second best, and so on.
-- Requisites go first, since a host gets nothing else once its budget is spent.
SELECT host, list(slice ORDER BY place) AS slices FROM (
    SELECT host, slice, min(place) AS place FROM (
        SELECT host, slice, (work_at > $now, row_number() OVER (
            PARTITION BY host, category ORDER BY work_at > $now, priority DESC, slice
        ), category <> 'requisite', category) AS place
        FROM counts SEMI JOIN wanted USING (host)
    ) GROUP BY host, slice
) GROUP BY host
