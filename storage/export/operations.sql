-- A page appears once at most, so the order of the rows does not matter.
SELECT 'upsert' AS op, * FROM exported SEMI JOIN touched USING (page_id)
UNION ALL BY NAME
SELECT 'delete' AS op, page_id FROM touched WHERE NOT present
