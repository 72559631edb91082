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
    UNION  -- A purged seed's other pages lose its tags.
    SELECT md5(key) FROM stored.pages
    WHERE (md5(seed) IN (FROM erased) OR seed ISNULL AND EXISTS (FROM erased)) AND on_site(host, url)
    UNION
    FROM erased
    UNION  -- Whether a duplicate replaces its original depends on the other duplicates too.
    SELECT md5(key) FROM stored.gate
    WHERE getvariable('narrows') AND on_site(host, url) AND kept_key IN (
        SELECT unnest([key, kept_key]) FROM written.fingerprints WHERE _commit > (FROM seen)
        UNION ALL SELECT key FROM written.exclusions WHERE _commit > (FROM seen)
    )
)
SELECT page_id, page_id IN (SELECT page_id FROM exported) AS present FROM candidates
