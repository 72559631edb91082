-- Stored pages, either kept ones or copies, whose simhash is a candidate for one in `probes`.
-- Each probe's four 16-bit blocks, as they are and with any one bit flipped, make a hash index
-- that the stored simhashes stream past. index.py applies the same rule within a batch.
WITH blocks AS (
    SELECT
        simhash,
        position * 65536 + xor((simhash >> (16 * position)::UBIGINT & 65535)::INT, 1 << flip >> 1)
            AS block
    FROM probes, range(4) AS positions(position), range(17) AS flips(flip)
),
stored_blocks AS (
    SELECT
        key,
        simhash,
        unnest([
            (simhash & 65535)::BIGINT,
            (simhash >> 16 & 65535)::BIGINT + 65536,
            (simhash >> 32 & 65535)::BIGINT + 131072,
            (simhash >> 48)::BIGINT + 196608
        ]) AS block
    FROM stored.fingerprints
    WHERE eligible AND (kept_key IS NULL) = $kept
)
SELECT DISTINCT key
FROM stored_blocks
JOIN blocks USING (block)
WHERE bit_count(xor(stored_blocks.simhash, blocks.simhash)) <= $distance
