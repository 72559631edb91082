WITH largest AS MATERIALIZED (
    SELECT kept_key AS key, count(*) AS copies, min(url, 3) AS urls
    FROM stored.fingerprints WHERE duplicate_of IS NOT NULL
    GROUP BY kept_key ORDER BY copies DESC, kept_key LIMIT 6
)
SELECT p.url, t.title, copies, urls
FROM largest JOIN stored.pages p USING (key) JOIN stored.texts t USING (version_id)
ORDER BY copies DESC, p.url
