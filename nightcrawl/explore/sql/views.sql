SELECT view_name AS name, coalesce(comment, 'Defined here.') AS comment
FROM duckdb_views() WHERE schema_name = 'main' AND NOT internal ORDER BY view_oid
