-- Version ids sort by time, so the lower bound spares the files of older texts.
WITH needed AS MATERIALIZED (
    SELECT m.page_id, p.url, p.version_id, p.excluded
    FROM missing m JOIN stored.gate p ON md5(p.key) = m.page_id
)
SELECT n.page_id, n.url, coalesce(t.title, ''), coalesce(t.text, '')[:$longest], n.excluded ISNULL,
    coalesce(t.language, ''), coalesce(epoch(coalesce(t.published_at, t.fetched_at)), 0)::BIGINT
FROM stored.texts t
JOIN needed n USING (version_id)
WHERE t.version_id >= (SELECT min(version_id) FROM needed)
