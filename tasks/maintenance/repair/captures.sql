-- Each URL's latest capture, and its latest request.
CREATE TEMP TABLE captures AS
SELECT * REPLACE (if(role = 'rendered', 'page', role) AS role) FROM stored.fetches
WHERE role NOT IN ('robots', 'subresource', 'login') AND outcome IN ('ok', 'withheld')
QUALIFY 1 = row_number() OVER (PARTITION BY key ORDER BY fetched_at DESC);

CREATE TEMP TABLE last_requests AS
WITH marked AS (
    SELECT *, max(fetched_at) FILTER (reason IS DISTINCT FROM 'not_found')
        OVER (PARTITION BY key) AS found_at
    FROM stored.fetches
    WHERE role NOT IN ('robots', 'subresource', 'login', 'rendered') AND outcome <> 'skipped'
)
SELECT *, count(*) FILTER (fetched_at > coalesce(found_at, '-infinity'))
    OVER (PARTITION BY key) AS misses
FROM marked
QUALIFY 1 = row_number() OVER (PARTITION BY key ORDER BY fetched_at DESC)
