-- The latest run of a request, if it was cut short recently.
SELECT * FROM (FROM stored.runs WHERE signature = $signature ORDER BY started_at DESC LIMIT 1)
WHERE coalesce(stop_reason, 'interrupted') IN ('interrupted', 'error') AND updated_at > $since
