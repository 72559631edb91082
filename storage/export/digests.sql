CREATE TABLE IF NOT EXISTS digests AS
SELECT page_id, md5(to_json(e)::VARCHAR) AS digest FROM exported e
