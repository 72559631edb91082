-- The pages that the index should hold, found without reading any text. Reprocessing rewrites a
-- version in place, so the commit that wrote its text is part of `revision`.
CREATE TABLE wanted AS
SELECT md5(p.key) AS page_id, concat_ws(' ', p.version_id, t._commit, md5(p.url), p.excluded) AS revision
FROM stored.gate p
JOIN written.texts t USING (version_id)
WHERE p.excluded ISNULL OR p.excluded = 'duplicate';

CREATE TABLE held AS FROM wanted LIMIT 0;
CREATE VIEW stale AS SELECT page_id FROM (FROM held EXCEPT FROM wanted);
CREATE VIEW missing AS SELECT page_id FROM (FROM wanted EXCEPT FROM held);
