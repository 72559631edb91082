-- A page whose text has not changed is judged by its stored fingerprint.
FROM moved WHERE sketch NOTNULL
UNION ALL BY NAME
SELECT key, m.url, m.seed, m.canonical, m.first_seen_at, m.eligible,
    f.simhash, f.sketch, f.statements, f.own_statements, f.targets
FROM moved m LEFT JOIN marks f USING (key) WHERE m.sketch ISNULL
