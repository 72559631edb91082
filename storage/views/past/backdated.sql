-- Versions that an import has shown to be older than their rows of `texts` say.
SELECT version_id, min(seen_at) AS seen_at FROM stored.changes
WHERE seen_at <= {at} AND version_id IN (SELECT version_id FROM stored.texts WHERE fetched_at > {at})
GROUP BY version_id
