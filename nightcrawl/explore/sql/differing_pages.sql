-- `earlier` and `later` are the gate at two times. The text of a copy or a view is in the corpus
-- too, so only the other reasons make a page new or gone.
CREATE TABLE differing AS
SELECT b.url, b.excluded AS reason, b.moved_to,
    a.last_changed_at AS old_since, b.last_changed_at AS new_since,
    if(coalesce(a.excluded, 'view') IN ('duplicate', 'view'), a.version_id, NULL) AS old_id,
    if(coalesce(b.excluded, 'view') IN ('duplicate', 'view'), b.version_id, NULL) AS new_id
FROM later b
LEFT JOIN earlier a USING (key)
LEFT JOIN stored.seeds s ON s.url = b.seed
WHERE old_id IS DISTINCT FROM new_id AND (b.excluded ISNULL OR a.key NOTNULL AND a.excluded ISNULL)
    AND on_site(b.host, b.url) AND tagged(s.tags);

CREATE TABLE compared AS
SELECT version_id, {columns} FROM stored.texts
WHERE version_id IN (SELECT unnest([old_id, new_id]) FROM differing);

SELECT d.*, if(o.version_id NOTNULL, o, NULL) AS "old", if(n.version_id NOTNULL, n, NULL) AS "new"
FROM differing d
LEFT JOIN compared o ON o.version_id = old_id
LEFT JOIN compared n ON n.version_id = new_id
WHERE o.version_id NOTNULL OR n.version_id NOTNULL
ORDER BY d.url
