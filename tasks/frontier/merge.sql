-- The frontier rows that `found` and `visits` add or change.
WITH known AS MATERIALIZED (
    SELECT * FROM near.frontier
    SEMI JOIN (SELECT key FROM found UNION ALL SELECT key FROM visits) USING (key)
),
incoming AS (
    SELECT *,
        coalesce(reason = 'other_shard', true) AS wanted,  -- here, or by the shard it is handed to
        if(reason IS NULL, 'queued', 'skipped') AS state,
        -- Only another link can lift nofollow, so such a URL is never due to be judged again.
        if(reason = 'nofollow', NULL, discovered_at) AS next_visit_at
    FROM found
),
found_again AS (
    SELECT k, s,
        -- This link may be acceptable even though the earlier link got the URL skipped.
        coalesce(
            (k.reason = 'nofollow' AND s.reason IS DISTINCT FROM 'nofollow')
            OR (s.wanted AND k.reason IN (
                'out_of_scope', 'excluded', 'not_included', 'max_depth', 'too_old'))
            OR (k.reason = 'button' AND s.reason IS DISTINCT FROM 'button' AND s.key IS NOT NULL)
            OR (s.wanted AND k.reason = 'binary' AND s.role NOT IN ('page', k.role)),
            false) AS now_wanted,
        -- A date may give only the day, so a newer date on the day of the last visit counts too.
        coalesce(
            k.state = 'fetched' AND s.hinted_at > coalesce(k.hinted_at, '-infinity')
            AND s.hinted_at > k.visited_at - if(k.hinted_at IS NULL, INTERVAL 0 DAY, INTERVAL 1 DAY)
            AND k.host IN (SELECT host FROM trusted),
            false) AS announced,
        coalesce(s.wanted AND s.depth < k.depth, false) AS nearer,
        -- A plain link to the URL clears the action 'button'. Any other action stays.
        CASE
            WHEN s.action <> 'button' THEN s.action
            WHEN s.key IS NOT NULL AND s.action IS NULL THEN nullif(k.action, 'button')
            ELSE k.action
        END AS action,
        CASE
            WHEN s.discovered_from IS NOT NULL THEN k.score + s.gain
            -- Every run gives its seeds again, which raises their score only until the first fetch.
            WHEN k.capture_id IS NULL THEN greatest(k.score, s.gain)
            ELSE k.score
        END AS score
    FROM known k LEFT JOIN incoming s USING (key)
),
merged AS (
    SELECT * EXCLUDE (gain, min_days, wanted),
        $base_score + gain AS score, 0 AS failures, 0 AS misses,
        true AS fresh, true AS differs
    FROM incoming ANTI JOIN known USING (key)
    UNION ALL BY NAME
    SELECT k.* REPLACE (
        score AS score,
        action AS action,
        if(now_wanted, s.state, k.state) AS state,
        if(now_wanted, s.reason, k.reason) AS reason,
        if(now_wanted, s.detail, k.detail) AS detail,
        if(now_wanted, s.rules, k.rules) AS rules,
        if(now_wanted, s.role, k.role) AS role,
        if(now_wanted OR nearer, coalesce(s.seed, k.seed), k.seed) AS seed,
        if(now_wanted OR nearer, least(s.depth, k.depth), k.depth) AS depth,
        greatest(k.hinted_at, s.hinted_at) AS hinted_at,
        CASE
            WHEN announced
                THEN least(k.next_visit_at, k.visited_at + to_seconds(s.min_days * 86400))
            WHEN now_wanted THEN coalesce(k.next_visit_at, s.next_visit_at)
            ELSE k.next_visit_at
        END AS next_visit_at,
        -- Rank an announced change like that of a page which has most likely changed by now.
        if(announced AND k.planning_rate IS NOT NULL,
            greatest(k.planning_rate, 1.8 / greatest(epoch(s.discovered_at - k.visited_at) / 86400, 1)),
            k.planning_rate) AS planning_rate
        ),
        false AS fresh,
        now_wanted OR nearer OR score > k.score * 1.001 OR action IS DISTINCT FROM k.action
            OR s.hinted_at > coalesce(k.hinted_at, '-infinity') AS differs
    FROM found_again
)
SELECT *, true AS unvisited FROM merged ANTI JOIN visits USING (key) WHERE differs
UNION ALL BY NAME
-- A URL reached through a redirect is visited without its row, and must not lose its capture.
SELECT v.* REPLACE (
        coalesce(v.capture_id, m.capture_id) AS capture_id,
        coalesce(v.capture_url, m.capture_url) AS capture_url,
        coalesce(v.captured_at, m.captured_at) AS captured_at,
        coalesce(v.payload_digest, m.payload_digest) AS payload_digest
    ),
    m.url, m.host, m.domain, m.depth, m.hops, m.discovered_from, m.discovered_at,
    m.hinted_at, m.score, m.change_rate, m.planning_rate, m.action, m.fresh
FROM visits v JOIN merged m USING (key)
