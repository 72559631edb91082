-- A new writer is the only one, so a run that is still marked as running has died.
SELECT * REPLACE ('interrupted' AS outcome, 'interrupted' AS stop_reason)
FROM stored.runs WHERE outcome = 'running'
