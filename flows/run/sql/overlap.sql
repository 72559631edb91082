SELECT key FROM stored.pending SEMI JOIN batch USING (key) GROUP BY key HAVING count(*) > 1 LIMIT 1
