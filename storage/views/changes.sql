-- One row per observed change to a document.
SELECT
    run_id,  -- The run that saw it.
    url,  -- The page's address.
    host,  -- Its host name.
    seen_at,  -- When the page was fetched.
    kind,  -- new, changed, gone or back.
    version_id,  -- The page's row in versions from then on.
    previous_version_id,  -- Its row in versions until then.
    moved_to  -- Where a page that is gone now lives.
FROM stored.reported
