CREATE VIEW revisions AS
SELECT
    md5(p.key) AS page_id,
    p.url,
    p.host,
    t._commit AS text_commit,
    greatest(p._commit, t._commit, f._commit, e._commit, s._commit) AS last_commit
FROM written.pages p
JOIN written.texts t USING (version_id)
LEFT JOIN written.fingerprints f ON f.key = p.key
LEFT JOIN (SELECT key, max(_commit) AS _commit FROM written.exclusions GROUP BY key) e ON e.key = p.key
LEFT JOIN written.seeds s ON s.url = p.seed
