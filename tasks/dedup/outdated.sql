-- Pages that wait for a verdict, or were last judged under other settings.
FROM stored.fingerprints WHERE (rules IS NULL OR rules <> $rules) LIMIT $limit
