-- New URLs that were turned down on sight. The lease has counted those it took up.
SELECT reason, count(*) AS urls FROM fresh ANTI JOIN visits USING (key)
WHERE state = 'skipped' AND role = 'page' GROUP BY reason
