CREATE TEMP MACRO purged_key(k) AS regexp_matches(k, getvariable('key_pattern'));

-- A URL is stored as it was written. Only those on the right host are worth normalising.
CREATE TEMP MACRO purged_url(u) AS CASE
    WHEN u IS NULL OR NOT regexp_matches(u, getvariable('host_pattern')) THEN false
    WHEN getvariable('reach') = 'site' THEN true
    ELSE purged_key(identity_of(u))
END;

CREATE TEMP MACRO purged_host(h) AS
    getvariable('reach') = 'site' AND purged_key('http://' || h || '/');

-- Erasing a home page must not end the crawl of its site.
CREATE TEMP MACRO purged_seed(u) AS getvariable('reach') <> 'page' AND purged_url(u);

CREATE TEMP TABLE purged_watches AS SELECT watch FROM stored.watches WHERE purged_url(listing);

CREATE TEMP TABLE purged_canonicals AS
SELECT canonical FROM stored.fingerprints WHERE purged_key(key) AND canonical NOTNULL;

CREATE TEMP TABLE purged_hosts AS SELECT DISTINCT host FROM stored.frontier WHERE purged_key(key)
