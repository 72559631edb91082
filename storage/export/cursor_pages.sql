-- What the store knows of the pages that a cursor's consumer is sure to have.
SELECT
    count(*) AS held,
    count(*) FILTER (p.key NOTNULL OR page_id IN (SELECT page_id FROM stored.erased)) AS known,
    min(p.url) FILTER (p.key NOTNULL AND NOT on_site(p.host, p.url)) AS off_site,
    CASE WHEN NOT bool_or(tagged(s.tags)) FILTER (p.key NOTNULL) THEN min(p.url) END AS untagged
FROM (SELECT DISTINCT page_id FROM saved WHERE digest <> '')
LEFT JOIN stored.pages p ON md5(p.key) = page_id
LEFT JOIN stored.seeds s ON s.url = p.seed
