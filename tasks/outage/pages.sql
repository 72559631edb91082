-- What each page of the batch has to lose.
SELECT key, p.version_id, p.digest, p.quality, p.problem, p.canonical, p.gone, p.fetched_at,
    p.reading, f.sketch
FROM (FROM near.pages SEMI JOIN batch USING (key)) p
LEFT JOIN (SELECT key, sketch FROM near.fingerprints SEMI JOIN batch USING (key)) f USING (key)
