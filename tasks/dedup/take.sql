-- Whole rows for the keys in `wanted`. A page judged under other settings waits for its turn.
SELECT
    key, url, simhash, sketch, canonical, first_seen_at, eligible,
    endorsed, rules, duplicate_of, kept_key
FROM stored.fingerprints
SEMI JOIN wanted USING (key)
WHERE rules = $rules
