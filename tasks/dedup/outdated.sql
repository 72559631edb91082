-- Pages last judged under other settings.
FROM stored.fingerprints WHERE rules <> $rules LIMIT $limit
