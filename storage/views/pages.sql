-- One row per URL with content, at its latest good version.
SELECT
    p.url,  -- The address, as first written.
    p.host,  -- Its host name, without the port.
    t.title,  -- The page's title.
    t.text,  -- Its main text.
    t.markdown,  -- Its main text with headings, lists, code and tables.
    t.language,  -- ISO 639 code of the text's language.
    t.published_at,  -- When the page says it was published.
    t.content_type,  -- Its media type.
    p.fetched_at,  -- When this text was last seen or confirmed.
    p.first_seen_at,  -- When the URL first had content.
    p.last_changed_at,  -- When it last got another version.
    p.simhash,  -- 64-bit simhash of the text.
    p.duplicate_of,  -- The kept page that says all that this one does, or null.
    p.gone,  -- Whether it has moved, answered 410, or was not found on two visits running.
    p.quality,  -- ok, thin, spam, empty, needs_javascript, soft_404, challenge, login or unreadable.
    p.noindex,  -- Whether the page asks not to be indexed.
    p.noai OR p.ai_barred AS ai_opt_out,  -- Whether the page or robots.txt opts out of AI use.
    p.canonical,  -- The URL it names with rel=canonical, or has moved to.
    coalesce(s.tags, []) AS tags,  -- The tags of its site.
    t.metadata::JSON AS metadata,  -- What else its content handler reported.
    p.version_id,  -- Its row in versions.
    md5(p.key) AS page_id,  -- A stable id, the same for every spelling of the URL.
    t.author,  -- Who the page says wrote it, with a semicolon between names.
    t.description,  -- The page's own summary of itself.
    t.modified_at,  -- When the page says it was last changed.
    t.page_type,  -- What kind of page it is, such as article, product or forum.
    p.follow_only NOTNULL OR p.excluded IS NOT DISTINCT FROM 'view'
        AS follow_only,  -- Whether it is kept for its links alone.
    p.fields::JSON AS fields,  -- The values of its site's custom fields.
    p.similar_to,  -- The closest page that is nearly the same, if this one says something of its own.
    p.excluded  -- Why it is no document: gone, follow_only, noindex, its quality, duplicate or view.
FROM stored.gate p
JOIN stored.texts t USING (version_id)
LEFT JOIN stored.seeds s ON s.url = p.seed
