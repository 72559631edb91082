SELECT arg_max(started_at, updated_at) FROM stored.runs WHERE kind <> 'monitor'
