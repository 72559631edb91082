-- An article whose text changed, which makes a short diff.
SELECT url FROM changes JOIN pages USING (url)
WHERE kind = 'changed' ORDER BY published_at IS NULL, seen_at, url LIMIT 1
