-- One row per distinct content that a URL has had, all of it from one capture.
SELECT
    url,  -- The page's address.
    fetched_at,  -- When it was first seen there.
    title,  -- The title then.
    text,  -- The main text then.
    markdown,  -- The same as Markdown.
    version_id,  -- The id that pages and changes refer to; also the fetch_id of its capture.
    warc_file,  -- The file that holds the capture, relative to the store.
    warc_offset,  -- Where its record starts.
    warc_length,  -- The record's compressed length.
    description,  -- The page's own summary then.
    author,  -- Who it said wrote it.
    published_at,  -- When it said it was published.
    modified_at  -- When it said it was last changed.
FROM stored.texts
