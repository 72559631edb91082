-- How many of the pages that a run has requested have no text, by their quality.
SELECT quality, count(*) AS pages FROM near.pages
WHERE quality NOT IN ('ok', 'thin', 'spam') AND NOT gone
    AND key IN (SELECT key FROM stored.fetches WHERE run_id = $run_id AND role = 'page')
GROUP BY quality ORDER BY pages DESC, quality
