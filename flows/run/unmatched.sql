-- For each seed and custom field, whether any of the seed's pages has a value for it.
SELECT seed, name, bool_or(found) AS found FROM (
    SELECT seed, field.key AS name, field.type <> 'NULL' AS found
    FROM stored.pages, json_each(fields) AS field WHERE fields NOTNULL AND NOT gone
) GROUP BY ALL
