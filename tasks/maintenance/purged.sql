CREATE OR REPLACE TEMP MACRO purged_key(k) AS regexp_matches(k, getvariable('key_pattern'));

-- A URL is stored as it was written. Only those on the right host are worth normalising.
CREATE OR REPLACE TEMP MACRO purged_url(u) AS CASE
    WHEN u IS NULL OR NOT regexp_matches(u, getvariable('host_pattern')) THEN false
    WHEN getvariable('reach') = 'site' THEN true
    ELSE purged_key(identity_of(u))
END;

CREATE OR REPLACE TEMP MACRO purged_host(h) AS
    getvariable('reach') = 'site' AND purged_key('http://' || h || '/');

-- Whether a message, such as an error, mentions the target.
CREATE OR REPLACE TEMP MACRO purged_in(sentence) AS list_bool_or([
    purged_url(word) OR purged_url(rtrim(word, ':,;.)')) OR purged_host(word)
    FOR word IN regexp_extract_all(sentence, 'https?://[^\s''"]+|[\w-]+(?:\.[\w-]+)+')
]);

-- Erasing a home page must not end the crawl of its site.
CREATE OR REPLACE TEMP MACRO purged_seed(u) AS getvariable('reach') <> 'page' AND purged_url(u);

CREATE OR REPLACE TEMP TABLE purged_watches AS
SELECT watch FROM stored.watches WHERE purged_url(listing);

CREATE OR REPLACE TEMP TABLE purged_canonicals AS
SELECT canonical FROM stored.fingerprints WHERE purged_key(key) AND canonical NOTNULL;

CREATE OR REPLACE TEMP TABLE purged_hosts AS
SELECT host FROM stored.hosts
WHERE regexp_matches('http://' || host || '/', getvariable('host_pattern'))
UNION SELECT host FROM stored.frontier WHERE purged_key(key)
