SELECT p.*, f.duplicate_of,
    (SELECT count(*) FROM stored.changes WHERE key = $key AND kind = 'changed') AS changes
FROM stored.pages p LEFT JOIN stored.fingerprints f USING (key) WHERE p.key = $key
