-- A page whose text has not changed is judged by its stored fingerprint.
SELECT m.* REPLACE (
    if(m.sketch IS NULL, f.simhash, m.simhash) AS simhash,
    coalesce(m.sketch, f.sketch) AS sketch,
    coalesce(m.figures, f.figures) AS figures
)
FROM moved m LEFT JOIN marks f USING (key)
