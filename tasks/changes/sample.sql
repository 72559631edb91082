-- The pages of each of `origins` to learn from, with `fresh` in place of the stored rows.
WITH pages AS (
    FROM (FROM near.pages ANTI JOIN fresh USING (key) UNION ALL BY NAME FROM fresh)
    WHERE blocks NOTNULL AND quality IN ('ok', 'thin', 'spam') AND NOT (gone OR noindex)
        AND follow_only IS NULL
), samples AS (
    SELECT regexp_extract(key, '^[^/]*//[^/]*') AS origin,
        min_by(struct_pack(blocks, fetched_at, hash), hash, $size) AS sample
    FROM (SELECT *, md5_number_lower(key) AS hash FROM pages)
    WHERE origin IN (FROM origins) GROUP BY origin
)
SELECT origin, unnest(sample, max_depth := 2) FROM samples ORDER BY origin
