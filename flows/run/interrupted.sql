-- The runs that a request may resume, best first: its own, under an earlier writer, or the latest
-- of an equal request. Either must have been cut short recently.
FROM (
    FROM stored.runs WHERE signature = $signature
    QUALIFY run_id = $run_id OR started_at = max(started_at) OVER ()
)
WHERE coalesce(stop_reason, 'interrupted') IN ('interrupted', 'error') AND updated_at > $since
ORDER BY run_id = $run_id DESC
