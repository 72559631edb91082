-- For each of `probes`, the best few stored pages that share a band with it: originals or copies,
-- as the caller fills in. A band counts for more if fewer pages have it.
WITH asked AS MATERIALIZED (
    SELECT key, simhash, unnest(bands) AS band FROM probes
),
buckets AS (
    SELECT band, count(*) AS size,
        min_by(struct_pack(key, simhash), first_seen_at, $bucket) AS pages
    FROM (
        SELECT key, simhash, coalesce(first_seen_at, '-infinity') AS first_seen_at,
            unnest(bands) AS band
        FROM stored.fingerprints
        WHERE eligible AND rules = $rules AND {kind}
    ) SEMI JOIN asked USING (band)
    GROUP BY band
),
pairs AS (
    SELECT asked.key AS probe, page.key, sum(1 / size) AS weight
    FROM (SELECT band, size, unnest(pages) AS page FROM buckets) JOIN asked USING (band)
    WHERE bit_count(xor(page.simhash, asked.simhash)) <= $distance AND page.key <> asked.key
    GROUP BY ALL
)
SELECT DISTINCT unnest(max_by(key, weight, $most)) AS key FROM pairs GROUP BY probe
