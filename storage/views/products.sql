-- One row per watched item, as it is now. A discontinued item keeps its last values.
SELECT
    watch,  -- The name of its watch.
    url,  -- Its own page, or the listing if it has none.
    facts ->> 'sku' AS sku,  -- The site's code for it.
    facts ->> 'name' AS name,  -- Its name or title.
    (facts ->> 'price')::DECIMAL(18, 4) AS price,  -- What it costs now.
    facts ->> 'currency' AS currency,  -- An ISO 4217 code, or the sign if that is ambiguous.
    CASE WHEN state = 'discontinued' THEN state
        WHEN coalesce(listed ->> 'availability', detailed ->> 'availability') NOTNULL
        THEN facts ->> 'availability' END
        AS availability,  -- in_stock, sold_out, preorder or discontinued.
    (facts ->> 'quantity')::BIGINT AS quantity,  -- How many are left.
    (facts ->> 'list_price')::DECIMAL(18, 4) AS list_price,  -- Its price before any reduction.
    CASE WHEN list_price > price THEN price END AS sale_price,  -- Its price, while that is reduced.
    facts ->> 'category' AS category,  -- Its category.
    (facts -> 'fields')::JSON AS fields,  -- Its description and custom fields.
    state = 'discontinued' AS discontinued,  -- Whether it has left the listing.
    first_seen_at,  -- When it was first listed.
    last_changed_at,  -- When it last had an event.
    read_at,  -- When its own page was last read.
    next_read_at,  -- When that is due again, unless its listing entry changes first.
    change_rate,  -- Changes a day that only its own page shows, as learned.
    item_id,  -- Its id within the watch, as in events and price_history.
    sources::JSON AS sources  -- For each value: selector, json-ld, microdata, opengraph, page or listing.
FROM stored.items
WHERE state IN ('listed', 'discontinued')
