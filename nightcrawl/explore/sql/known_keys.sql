SELECT key, url FROM stored.frontier WHERE key IN (SELECT unnest($keys)) ORDER BY key
