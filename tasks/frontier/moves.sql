SELECT key, redirects_to FROM stored.frontier SEMI JOIN starts USING (key)
WHERE redirects_to IS NOT NULL
ORDER BY key
