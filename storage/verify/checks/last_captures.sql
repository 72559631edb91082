-- has URLs whose last capture is not in the archive.
SELECT f.url AS what
FROM stored.frontier f ANTI JOIN stored.fetches c ON c.fetch_id = f.capture_id
WHERE f.capture_id NOTNULL
