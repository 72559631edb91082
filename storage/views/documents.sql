-- One row per page worth reading: not a duplicate, gone, empty, noindex or a stand-in for content.
SELECT * FROM pages
WHERE duplicate_of IS NULL AND NOT gone AND NOT noindex AND quality IN ('ok', 'thin', 'spam')
