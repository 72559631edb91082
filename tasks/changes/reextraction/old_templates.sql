-- The pages of the sites whose template has changed since all their pages were last read under it.
SELECT key, seed, version_id, reading FROM near.pages
WHERE blocks NOTNULL AND NOT gone AND regexp_extract(key, '^[^/]*//[^/]*') IN (SELECT origin FROM due)
