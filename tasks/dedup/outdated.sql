-- Pages last judged under other settings.
SELECT key, url, simhash, sketch, canonical, first_seen_at, eligible
FROM stored.fingerprints
WHERE rules <> $rules
LIMIT $limit
