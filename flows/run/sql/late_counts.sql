SELECT * FROM stored.runs WHERE list_contains($run_ids, run_id)
