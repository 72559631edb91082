-- One row per request.
SELECT
    run_id,  -- The run that made it.
    url,  -- The address requested.
    host,  -- Its host name.
    role,  -- page, robots, sitemap, feed, requisite, subresource or login.
    fetched_at,  -- When the request began.
    status,  -- The HTTP status, or null if none came.
    outcome,  -- ok, unchanged, not_modified, redirect, withheld, skipped or failed.
    reason,  -- Why it failed or its body was not kept, as a code.
    error,  -- The same as a sentence.
    bytes,  -- The size of the body as it was transferred.
    elapsed_ms,  -- From the request's start to the response's end.
    address,  -- The IP address connected to.
    content_type,  -- The media type of the response.
    location,  -- Where a redirect points.
    warc_file,  -- The file that holds the response or revisit record, relative to the store.
    warc_offset,  -- Where the record starts.
    warc_length,  -- The record's compressed length.
    fetch_id,  -- The UUID in the record's WARC-Record-ID.
    refers_to  -- For a revisit record, the fetch_id of the capture that it repeats.
FROM stored.fetches
WHERE role <> 'rendered'
