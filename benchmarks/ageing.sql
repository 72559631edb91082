-- One batch of a night: a row for each visit, with every column that some table takes from it.
WITH visits AS (
    SELECT page, uuidv7()::VARCHAR AS fetch_id,
        'site' || page % 50 || '.test' AS host,
        'https://' || host || '/articles/' || page AS url,
        $first OR hash(page, $run_id) % 10 = 0 AS changed
    FROM (SELECT unnest($pages) AS page)
)
SELECT
    changed, fetch_id, url, url AS key, host, host AS domain, $run_id AS run_id, 'page' AS role,
    'https://' || host || '/' AS seed, 2 AS depth,
    $now AS fetched_at, $now AS visited_at, $now AS seen_at, $now AS answered_at,
    $now AS first_seen_at, $now AS last_changed_at, $now + INTERVAL 10 DAYS AS next_visit_at,
    'fetched' AS state, if(changed, 200, 304) AS status, 120 AS elapsed_ms,
    if(changed, 'ok', 'not_modified') AS outcome, if(changed, 30000, 0) AS bytes,
    'text/html' AS content_type, md5(fetch_id) AS digest, sha1(fetch_id) AS payload_digest,
    if(changed, fetch_id, earlier) AS version_id, if(changed, fetch_id, earlier) AS capture_id,
    'warc/' || $run_id || '.warc.gz' AS warc_file, page * 9000 AS warc_offset, 8000 AS warc_length,
    if(changed, 'body', 'same') AS sight, if($first, 'new', 'changed') AS kind,
    'Article ' || page AS title, 'ok' AS quality, 'en' AS language, false AS gone, false AS noindex,
    -- About 4 kB, which compresses about as well as prose does.
    if(changed, array_to_string([md5((hash(fetch_id, n) % 5000)::VARCHAR)[:6]
        FOR n IN range(600)], ' '), NULL) AS text,
    text AS markdown, hash(fetch_id) AS simhash, true AS eligible,
    unhex(sha256(fetch_id) || sha256(url)) AS sketch, unhex(sha256(fetch_id)) AS evidence,
    1.0 AS score, 0.1 AS change_rate
FROM visits LEFT JOIN (SELECT key AS url, version_id AS earlier FROM stored.pages) USING (url)
