-- One row per run.
SELECT
    run_id,  -- Its id, which sorts by time.
    kind,  -- crawl, nightly, adhoc, monitor, reprocess, import, repair or maintenance.
    started_at,  -- When it began.
    CASE WHEN outcome = 'running' THEN NULL ELSE updated_at END AS ended_at,  -- When it ended.
    seconds,  -- How long it worked, over all its resumptions.
    outcome,  -- running, finished, interrupted or failed.
    stop_reason,  -- done, max_pages, max_pages_per_host, max_time, deferred, interrupted or error.
    coalesce((counts ->> 'requests')::BIGINT, 0) AS requests,  -- Page requests made.
    coalesce((counts ->> 'new')::BIGINT, 0) AS new,  -- Pages seen for the first time.
    coalesce((counts ->> 'changed')::BIGINT, 0) AS changed,  -- Pages whose text changed.
    coalesce((counts ->> 'gone')::BIGINT, 0) AS gone,  -- Pages that went.
    coalesce((counts ->> 'failed')::BIGINT, 0) AS failed,  -- Page requests that failed.
    coalesce((counts ->> 'bytes')::BIGINT, 0) AS bytes,  -- Body bytes transferred.
    counts::JSON AS counts,  -- Every count, with failures and skips by reason.
    seeds,  -- The URLs it was given; empty when it did whatever was due.
    settings::JSON AS settings,  -- Its settings, without credentials.
    explanation,  -- Why it has this outcome, in words.
    flow_run_id  -- Its run in Prefect; the latest, if it was resumed.
FROM stored.runs
