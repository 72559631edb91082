-- One row per distinct text that a URL has had.
SELECT
    url,  -- The page's address.
    fetched_at,  -- When this text was first seen there.
    title,  -- The title then.
    text,  -- The main text then.
    markdown,  -- The same as Markdown.
    version_id,  -- The id that pages and changes refer to; also the fetch_id of its capture.
    warc_file,  -- The file that holds the capture, relative to the store.
    warc_offset,  -- Where its record starts.
    warc_length  -- The record's compressed length.
FROM stored.texts
