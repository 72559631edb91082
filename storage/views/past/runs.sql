-- A run that ended later was still running, and what it had done by then is not known.
FROM stored.present_runs WHERE updated_at <= {at}
UNION ALL BY NAME
SELECT run_id, kind, signature, seeds, settings, started_at, flow_run_id, 'running' AS outcome
FROM stored.present_runs WHERE started_at <= {at} AND updated_at > {at}
