SELECT md5_number_lower(key) AS hash, host FROM stored.frontier SEMI JOIN following USING (host)
ORDER BY hash
