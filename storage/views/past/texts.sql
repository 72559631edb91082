SELECT t.* REPLACE (coalesce(b.seen_at, t.fetched_at) AS fetched_at)
FROM stored.present_texts t LEFT JOIN past.backdated b USING (version_id)
WHERE coalesce(b.seen_at, t.fetched_at) <= {at}
