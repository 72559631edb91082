-- One row per page worth reading: those of pages that are not excluded.
SELECT * FROM pages
WHERE excluded IS NULL
