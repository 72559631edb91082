-- What a run found changed. New pages come last: there may be very many.
WITH shown AS (
    FROM stored.reported
        WHERE run_id = $run_id ORDER BY kind = 'new', kind, url LIMIT $most
)
SELECT kind AS "Change", title AS "Title", shown.url AS "URL"
FROM shown LEFT JOIN stored.texts USING (version_id)
ORDER BY kind = 'new', kind, shown.url
