-- The columns of `stored.gate` at an earlier time. Where only the present value is stored, it is
-- given if nothing has happened since that could change it, and is otherwise null.
WITH steps AS (
    SELECT key, seen_at, kind, version_id, moved_to, hidden,
        -- Extracting again may give a page that is gone another version, dated by its last capture.
        kind <> 'gone' OR version_id IS NOT DISTINCT FROM coalesce(previous_version_id, version_id)
            OR hidden IS NOT true AS is_visit,
        version_id IS DISTINCT FROM
            lag(version_id, 1, previous_version_id) OVER (PARTITION BY key ORDER BY seen_at, version_id)
            AS is_edit
    FROM stored.changes WHERE seen_at <= {at}
), history AS (
    SELECT key,
        max((seen_at, version_id))[2] AS version_id,
        max(seen_at) FILTER (is_edit) AS changed_at,
        max(seen_at) FILTER (kind <> 'gone') AS seen_at,
        max(seen_at) FILTER (kind = 'gone' AND is_visit) AS gone_at,
        arg_max_null(moved_to, seen_at) AS moved_to,
        bool_and(hidden IS true) AND bool_or(kind = 'new') AS was_never_content
    FROM steps GROUP BY key
), next_changes AS MATERIALIZED (
    SELECT key, min(seen_at) AS next_change_at FROM stored.changes WHERE seen_at > {at} GROUP BY key
), next_bodies AS (
    SELECT key, min(fetched_at) AS next_body_at FROM stored.fetches
    WHERE fetched_at > {at} AND outcome IN ('ok', 'withheld', 'redirect') GROUP BY key
), responses AS (  -- since each page's last change that left it with text
    SELECT key, fetched_at, payload_digest, fetched_at = seen_at AS is_change,
        gone_at > seen_at AND fetched_at >= gone_at AS is_gone,
        fetched_at > gone_at AND outcome IN ('ok', 'redirect') AS may_have_moved,
        outcome = 'withheld' OR coalesce(refers_to, fetch_id) IN (
            SELECT fetch_id FROM stored.held
            WHERE fetch_id NOTNULL AND sight = 'body'
                AND (state <> 'released' OR label NOTNULL OR trouble <> 'same_page')
        ) AS is_trouble,  -- an error page, or a body that was not accepted or not kept
        outcome <> 'redirect' AND is_gone IS NOT true AS has_body
    FROM stored.fetches JOIN history USING (key)
    WHERE fetched_at <= {at} AND fetched_at >= seen_at AND outcome NOT IN ('failed', 'skipped')
        AND role NOT IN ('rendered', 'subresource', 'login')
), visits AS (
    SELECT key, max(fetched_at) FILTER (has_body AND NOT is_trouble) AS confirmed_at,
        -- Only the first of a series of error pages is recorded as one.
        confirmed_at > min(fetched_at) FILTER (is_trouble AND NOT is_change)
            AND arg_max(payload_digest, fetched_at) FILTER (has_body AND NOT is_trouble)
                IS DISTINCT FROM min(payload_digest) FILTER (is_change) AS is_in_doubt,
        bool_or(may_have_moved) AS may_have_moved
    FROM responses GROUP BY key
), robots AS (  -- when a host last sent another robots.txt or tdmrep.json
    SELECT host, max(fetched_at) AS changed_at FROM (
        FROM stored.fetches WHERE role = 'robots' AND status < 500 AND status <> 304
        QUALIFY (status, if(status = 200, payload_digest, '')) IS DISTINCT FROM
            lag((status, if(status = 200, payload_digest, ''))) OVER (PARTITION BY key ORDER BY fetched_at)
    ) GROUP BY host
), opening AS (
    -- In a store from before `exclusions`, the first run begins a period for each page that is
    -- excluded already, before it makes any request.
    SELECT since FROM (
        SELECT since, started_at FROM (SELECT DISTINCT since FROM stored.exclusions)
        JOIN stored.runs ON since BETWEEN started_at AND updated_at
        ORDER BY since LIMIT 1
    ) WHERE since > {at}
        AND NOT EXISTS (FROM stored.fetches WHERE fetched_at BETWEEN started_at AND since)
), periods AS (
    SELECT key,
        bool_or(since <= {at}) AS is_recorded,
        arg_max(reason, since) FILTER (since <= {at} AND coalesce(until, 'infinity') > {at}) AS reason,
        min(reason) FILTER (since IN (FROM opening) AND reason <> 'follow_only') AS opening_reason
    FROM stored.exclusions GROUP BY key
), unrecorded AS (
    -- Periods are written at a run's end. They may be missing since the last whole run.
    SELECT NOT EXISTS (FROM stored.exclusions) OR {at} > ALL (
        SELECT updated_at FROM stored.runs
        WHERE kind NOT IN ('monitor', 'repair', 'maintenance')
            AND stop_reason NOT IN ('interrupted', 'error')
    ) AS is_unrecorded
), dated AS (
    SELECT p, h, v, e,
        if(p.last_changed_at <= {at}, p.version_id, h.version_id) AS version_id,
        if(n.key ISNULL, p.gone, h.gone_at > coalesce(h.seen_at, '-infinity')) IS true AS gone,
        p.last_changed_at <= {at} AND b.key ISNULL AS has_same_body,
        -- A verdict from a later time stands in for a missing period, if its grounds held already.
        CASE
            WHEN e.opening_reason NOTNULL THEN o.since
            WHEN u.is_unrecorded THEN 'infinity'
        END AS judged_at,
        coalesce(e.opening_reason, p.excluded) AS verdict,
        coalesce(n.next_change_at, 'infinity') >= judged_at AND CASE
            WHEN verdict = 'duplicate' THEN coalesce(k.next_change_at, 'infinity') >= judged_at
                AND (p.kept_key NOTNULL OR judged_at = 'infinity')
            WHEN verdict = 'noindex' OR verdict ISNULL
                THEN coalesce(b.next_body_at, 'infinity') >= judged_at
            ELSE true
        END AS verdict_holds
    FROM stored.gate p CROSS JOIN unrecorded u LEFT JOIN opening o ON true
    LEFT JOIN history h ON h.key = p.key
    LEFT JOIN visits v ON v.key = p.key
    LEFT JOIN next_bodies b ON b.key = p.key
    LEFT JOIN periods e ON e.key = p.key
    LEFT JOIN next_changes n ON n.key = p.key
    LEFT JOIN next_changes k ON k.key = p.kept_key
    WHERE p.first_seen_at <= {at}
), judged AS MATERIALIZED (
    SELECT *, p.key AS key, version_id = p.version_id AS has_same_text,
        if(gone AND v.may_have_moved IS NOT true, h.moved_to, NULL) AS first_move,
        CASE
            WHEN gone THEN 'gone'
            WHEN verdict_holds THEN nullif(verdict, 'gone')
            WHEN e.is_recorded THEN nullif(e.reason, 'gone')
            -- An import writes no period for the past that it fills in.
            WHEN h.was_never_content THEN CASE
                WHEN p.follow_only NOTNULL THEN if(p.follow_only = 'setting', 'follow_only', 'view')
                WHEN has_same_text AND p.quality NOT IN ('ok', 'thin', 'spam') THEN p.quality
                ELSE 'noindex'
            END
        END AS excluded
    FROM dated
), kept AS MATERIALIZED (  -- the pages that had their present text, and could be a copy's original
    SELECT key FROM judged WHERE has_same_text AND (excluded ISNULL OR excluded = 'view')
)
SELECT key, p.url AS url, p.host AS host, p.seed AS seed, version_id, gone, excluded,
    p.first_seen_at AS first_seen_at,
    if(p.last_changed_at <= {at}, p.last_changed_at, h.changed_at) AS last_changed_at,
    CASE
        WHEN p.fetched_at <= {at} THEN p.fetched_at
        WHEN v.is_in_doubt IS NOT true THEN greatest(v.confirmed_at, h.seen_at)
    END AS fetched_at,
    CASE
        WHEN excluded NOT IN ('gone', 'follow_only', 'noindex', 'duplicate', 'view') THEN excluded
        WHEN has_same_text THEN p.quality
    END AS quality,
    CASE
        WHEN coalesce(excluded, '') NOT IN ('gone', 'follow_only') THEN excluded IS NOT DISTINCT FROM 'noindex'
        WHEN has_same_body THEN p.noindex
    END AS noindex,
    CASE
        WHEN excluded = 'follow_only' THEN 'setting'
        WHEN gone OR excluded = p.excluded THEN p.follow_only
    END AS follow_only,
    if(has_same_body, p.noai, NULL) AS noai,
    if(p.fetched_at <= {at} OR r.changed_at <= v.confirmed_at, p.ai_barred, NULL) AS ai_barred,
    CASE WHEN has_same_body THEN p.canonical ELSE first_move END AS canonical,
    CASE WHEN has_same_body THEN p.moved_to ELSE first_move END AS moved_to,
    if(has_same_body, p.fields, NULL) AS fields,
    if(has_same_text, p.simhash, NULL) AS simhash,
    if(excluded = 'duplicate' AND has_same_text, original_key, NULL) AS kept_key,
    if(kept_key NOTNULL, p.duplicate_of, NULL) AS duplicate_of,
    if(key IN (FROM kept) AND f.similar_key IN (FROM kept), p.similar_to, NULL) AS similar_to
FROM judged
LEFT JOIN (SELECT key AS original_key FROM kept) ON original_key = p.kept_key
LEFT JOIN robots r ON r.host = p.host
LEFT JOIN (SELECT key AS of_key, similar_key FROM stored.fingerprints) f ON of_key = key
