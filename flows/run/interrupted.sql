-- The runs that a request may resume, best first: its own, or the latest of an equal request.
-- Its own is one under an earlier writer, or an earlier attempt of a flow run that the user has
-- resumed or retried. Any other must have been cut short recently.
FROM (
    SELECT *, run_id = $run_id OR coalesce(flow_run_id = $flow_run_id, false) AS is_own
    FROM stored.runs WHERE signature = $signature
    QUALIFY is_own OR started_at = max(started_at) OVER ()
)
WHERE coalesce(stop_reason, 'interrupted') IN ('interrupted', 'error')
    AND (is_own OR updated_at > $since)
ORDER BY run_id = $run_id DESC, is_own DESC, started_at DESC
