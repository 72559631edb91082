-- The passes or crawls with rows that a rule has not looked at.
SELECT $rule AS rule, batch, rows
FROM (SELECT batch, count(*) AS rows FROM subjects WHERE seen_at >= $since GROUP BY batch) now
ANTI JOIN (FROM stored.judged WHERE rule = $rule) judged USING (batch, rows)
