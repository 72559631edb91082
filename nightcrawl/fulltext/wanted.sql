-- The pages that the index should hold, found without reading any text. Reprocessing rewrites a
-- version in place, so the commit that wrote its text is part of `revision`.
CREATE TABLE wanted AS
SELECT d.page_id, concat_ws(' ', d.version_id, r.text_commit, md5(d.url), d.excluded) AS revision
FROM pages d
JOIN revisions r USING (page_id)
WHERE d.excluded ISNULL OR d.excluded = 'duplicate';

CREATE TABLE held AS FROM wanted LIMIT 0;
