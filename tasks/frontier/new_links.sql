-- Each row for the extraction queue, with the number of wanted URLs first discovered on its page.
SELECT s.* REPLACE (coalesce(y.new_links, 0) AS new_links)
FROM pending s
LEFT JOIN (
    SELECT discovered_from AS url, count(*) AS new_links FROM fresh
    WHERE state <> 'skipped' AND role = 'page' GROUP BY ALL
) y USING (url)
ORDER BY s.warc_file, s.warc_offset
