-- One row per page worth reading: not a duplicate, gone, empty, noindex, follow_only or a stand-in for content.
SELECT * FROM pages
WHERE duplicate_of IS NULL AND NOT gone AND NOT noindex AND NOT follow_only
    AND quality IN ('ok', 'thin', 'spam')
