CREATE MACRO on_site(host, url) AS
    len(getvariable('hosts')) + len(getvariable('prefixes')) = 0
    OR list_bool_or([ends_with('.' || host, '.' || h) FOR h IN getvariable('hosts')]) IS true
    OR list_bool_or([
        starts_with(regexp_replace(url, '^https?://', ''), p) FOR p IN getvariable('prefixes')
    ]) IS true;

CREATE MACRO tagged(tags) AS
    len(getvariable('tags')) = 0 OR list_has_any(tags, getvariable('tags')) IS true
