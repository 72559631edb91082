SELECT column_name AS name, coalesce(comment, '') AS comment,
    replace(data_type, 'TIMESTAMP WITH TIME ZONE', 'TIMESTAMPTZ') AS type
FROM duckdb_columns()
WHERE NOT internal AND lower($view) = if(schema_name = 'main', '', schema_name || '.') || table_name
ORDER BY column_index
