SELECT unnest([table_name, column_name]) AS name
FROM duckdb_columns() WHERE schema_name = 'main' AND NOT internal
