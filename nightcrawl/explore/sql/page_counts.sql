-- Counted from the narrow tables, so that no text is read.
SELECT count(*) AS total,
    count(*) FILTER (
        f.duplicate_of IS NULL AND NOT gone AND NOT noindex AND quality IN ('ok', 'thin', 'spam')
    ) AS documents,
    count(f.duplicate_of) AS duplicates,
    count(*) FILTER (gone) AS gone,
    count(*) FILTER (noindex) AS noindex,
    count(*) FILTER (quality NOT IN ('ok', 'thin', 'spam')) AS without_content
FROM stored.pages LEFT JOIN stored.fingerprints f USING (key)
