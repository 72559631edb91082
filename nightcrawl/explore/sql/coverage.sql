-- Each known page of a host, with the one reason that keeps it out of `documents`, or 'document'.
SELECT coalesce(p.url, f.url) AS url,
    CASE
        WHEN p.key NOTNULL THEN coalesce(p.excluded, 'document')
        WHEN f.state IN ('redirect', 'gone') THEN f.state
        ELSE coalesce(f.reason, if(f.state = 'fetched', 'no_text', 'queued'))
    END AS reason,
    p.key NOTNULL AS has_text, if(has_text, NULL, f.detail) AS detail,
    coalesce(p.duplicate_of, p.moved_to, f.redirects_to) AS instead
FROM (FROM near.frontier WHERE host = $host AND role = 'page') f
FULL JOIN (FROM near.gate WHERE host = $host) p ON p.key = f.key
