-- The last commit known to have been published by $time. A clock that was set back must not make
-- a later commit look old, so no milestone counts that follows one from after $time.
CREATE TABLE touched AS
WITH seen AS (
    SELECT coalesce(max(number), 0) AS number FROM stored.milestones
    WHERE number < ALL (SELECT number FROM stored.milestones WHERE reached_at > $time)
), erased AS (
    SELECT page_id FROM written.erased WHERE _commit > (FROM seen)
), candidates AS (
    SELECT page_id FROM revisions WHERE last_commit > (FROM seen) AND on_site(host, url)
    UNION
    SELECT md5(key) FROM stored.pages WHERE md5(seed) IN (FROM erased) AND on_site(host, url)
    UNION
    FROM erased
)
SELECT page_id, page_id IN (SELECT page_id FROM exported) AS present FROM candidates
