-- The URLs that a run wants now, or will retry shortly. Other queries continue from here. A URL
-- belongs to the run if its seed does, or if it lies in a scope; its lease applies the other rules.
-- There may be millions of start URLs, so they are joined by hash, which takes less memory.
WITH asked AS NOT MATERIALIZED (
    FROM {source} WHERE $every_host OR host IN (FROM hosts_given)
),
down AS (
    FROM stored.outages WHERE state = 'collapsed'
),
present AS MATERIALIZED (
    SELECT DISTINCT hash(domain) AS domain_hash, hash(seed) AS seed_hash FROM asked
),
domains AS MATERIALIZED (
    SELECT hash(domain) AS domain_hash, bit_xor(scope_digest) AS scope_digest FROM start_urls
    SEMI JOIN (SELECT DISTINCT domain_hash FROM present) p ON p.domain_hash = hash(domain)
    GROUP BY ALL
),
others AS MATERIALIZED (
    FROM present ANTI JOIN (
        SELECT hash(coalesce(seed, key)) AS seed_hash FROM start_urls WHERE area <> '' AND NOT moved
    ) USING (seed_hash)
),
-- Domains where URLs of seeds outside this run may lie in one of its scopes. Usually none.
shared AS MATERIALIZED (
    FROM others SEMI JOIN domains USING (domain_hash)
),
other_urls AS MATERIALIZED (
    SELECT key, domain FROM asked
    SEMI JOIN shared ON domain_hash = hash(domain) AND seed_hash = hash(seed)
),
near AS NOT MATERIALIZED (
    SELECT key, area FROM start_urls SEMI JOIN shared ON domain_hash = hash(domain)
),
-- The areas that contain each key (see `area_of`), only at the depths that some scope uses.
around AS (
    SELECT key, CASE
        WHEN depth = 0 THEN domain
        WHEN folder AND len(steps) > depth THEN array_to_string(steps[:depth], '/') || '/'
        WHEN NOT folder AND len(steps) + contains(key, '?')::INT > depth + 1
            THEN array_to_string(steps[:depth + 1], '/')
    END AS area
    FROM (
        SELECT *, split(regexp_extract(key, '//(?:www\.)?([^?]*)', 1), '/') AS steps FROM other_urls
    ), (
        SELECT DISTINCT strlen(area) - strlen(replace(area, '/', '')) AS depth,
            suffix(area, '/') AS folder
        FROM near
    )
),
covered AS (
    SELECT key FROM around SEMI JOIN (SELECT DISTINCT hash(area) AS h FROM near) ON h = hash(area)
    UNION ALL
    SELECT key FROM other_urls SEMI JOIN (SELECT hash(key) AS h FROM near) ON h = hash(key)
),
known AS NOT MATERIALIZED (
    FROM asked
),
{routine},
-- Hosts whose dates may prove truthful as soon as the pages that they announced are extracted.
awaiting_text AS MATERIALIZED (
    SELECT host FROM routine SEMI JOIN (FROM stored.pending WHERE repeat AND sight = 'body') USING (host)
    WHERE $extracts AND on_trial AND redated_visit_at >= $started_at
),
-- How far hosts lean towards round robin; see revisit/skill.py. Small ones share the row of ''.
leaning AS MATERIALIZED (
    SELECT host, lean, mean_rate FROM stored.host_estimates WHERE lean NOTNULL
),
with_routine AS NOT MATERIALIZED (
    SELECT f.*, r.on_trial,
        CASE
            WHEN f.role = 'requisite' THEN 'requisite'
            WHEN f.role <> 'page' THEN 'feed'  -- or sitemap
            -- It waits for its host's sitemaps and feeds, and for the pages that they announce.
            WHEN r.on_trial AND f.state = 'fetched' AND f.capture_id NOTNULL
                AND NOT coalesce(f.hinted_at > f.visited_at - INTERVAL 1 DAY, false) THEN 'check'
            WHEN f.capture_id IS NULL OR f.junk THEN 'discovery'
            ELSE 'revisit'
        END AS category,
        epoch(f.next_visit_at) - epoch(f.visited_at) AS own_wait,
        CASE
            WHEN r.host IS NULL OR f.state <> 'fetched' OR f.role = 'requisite' THEN NULL
            -- A schedule may be faster than min_revisit. Main feeds and their news keep up with it.
            WHEN own_wait < $min_days * 86400 + 1 AND (
                f.role <> 'page' AND r.has_few_feeds OR r.truthful AND f.hinted_at > f.visited_at
            ) THEN $gap
            WHEN r.truthful THEN NULL
            WHEN f.role = 'sitemap' AND f.hinted_at IS NULL AND r.is_small AND NOT r.on_trial THEN $gap
            WHEN f.role = 'page' AND (r.is_small OR f.junk IS NOT true)
                THEN until_turn(f.key, f.visited_at, r.turns, $gap)
        END AS routine_wait
    FROM asked f LEFT JOIN routine r ON r.host = f.host
),
planned_urls AS NOT MATERIALIZED (
    SELECT f.key, f.host, f.domain, f.slice, f.score, f.category,
        f.on_trial AND f.state = 'fetched' AND category IN ('feed', 'revisit') AS tests_dates,
        f.rules <> printf('%016x', xor(coalesce(d.scope_digest, 0), $general_digest::UBIGINT)) AS other_rules,
        -- max_revisit may have been lowered since the visit was planned.
        coalesce(by_seed.most, by_host.most, $max_days) AS max_days,
        least(own_wait, routine_wait, max_days * 86400) AS planned,
        -- Under a budget a page may be visited ahead of its plan, and priority alone decides.
        least(planned, if(category = 'revisit' AND f.state = 'fetched',
            coalesce(by_seed.soonest, by_host.soonest, $soonest) * 86400, NULL)) AS wait,
        coalesce(wait < planned AND $refresh_before IS NULL
            AND epoch(f.visited_at) + greatest(planned / 2, planned - $early) > epoch($now), false
        ) AS ahead_of_plan,
        (epoch($now) - epoch(coalesce(f.visited_at, f.discovered_at))) / 86400 AS days,
        CASE
            WHEN f.junk OR f.reason IN ('junk', 'trap') THEN -1 / (1 + days)  -- after all else
            WHEN f.capture_id IS NULL THEN f.score * (1 + days)  -- rises with waiting
            WHEN f.key IN (SELECT unnest(probes) FROM stored.outages) THEN 1e15
            WHEN f.misses = 1 AND f.state <> 'gone' THEN 1e12  -- confirm a first 404 soon
            WHEN days > max_days THEN 1e9 + days
            -- Leaning replaces the estimate. What hints and links have added to the rate stays.
            ELSE visit_value(f.score, f.planning_rate
                + coalesce(l.lean * (l.mean_rate - least(f.planning_rate, f.change_rate)), 0), days)
        END / (1 + f.failures) ** 2 AS priority,
        if(f.state = 'retry' AND f.next_visit_at > $now
            AND NOT coalesce(f.visited_at < $refresh_before, false), f.next_visit_at, NULL
        ) AS retry_at,
        -- Later runs rely on this time, so whatever it depends on must be in `DueQuery.digest`.
        -- A host's routine is not: at worst, a check waits until its slice is next counted.
        CASE
            WHEN f.visited_at IS NULL OR f.visited_at < $refresh_before THEN '-inf'::DOUBLE
            WHEN f.state = 'retry' THEN epoch(f.next_visit_at) - $max_wait
            WHEN f.state = 'queued' OR other_rules AND (f.capture_id IS NULL OR f.reason = 'junk')
                THEN '-inf'::DOUBLE
            WHEN f.state = 'skipped' THEN epoch(f.next_visit_at)
            -- A page fetched at 02:30 must not be missed by tomorrow's run at 02:00.
            ELSE epoch(f.visited_at) + greatest(wait / 2, wait - $early)
        END AS due_at,
        due_at <= epoch($now)
            AND (isinf(due_at) OR f.state = 'retry' OR f.visited_at < $started_at)  -- once a run
            AND NOT (category = 'check' AND f.host IN (FROM awaiting_text))
            -- A site that is down gets only probes, and the site that it redirects to is not crawled.
            AND CASE
                WHEN $refresh_before IS NOT NULL THEN true
                WHEN f.host IN (SELECT host FROM down) THEN f.key IN (SELECT unnest(probes) FROM down)
                    OR regexp_extract(f.key, '^[^/]*//[^/]*') NOT IN (SELECT origin FROM down)
                ELSE f.capture_id IS NOT NULL OR f.seed IS NULL
                    OR f.seed NOT IN (SELECT unnest(redirected) FROM down)
            END AS is_due
    FROM with_routine f
    LEFT JOIN domains d ON d.domain_hash = hash(f.domain)
    LEFT JOIN leaning l ON l.host = if(f.host IN (SELECT host FROM leaning), f.host, '')
    LEFT JOIN revisit_bounds by_seed ON by_seed.place = f.seed
    LEFT JOIN revisit_bounds by_host ON by_host.place = f.host
    WHERE f.next_visit_at IS NOT NULL
        AND (f.rules IS NULL OR f.reason = 'junk' OR other_rules)
        AND (hash(f.seed) NOT IN (SELECT DISTINCT seed_hash FROM others) OR f.key IN (FROM covered))
),
due AS NOT MATERIALIZED (
    FROM planned_urls WHERE is_due OR $with_later
)
