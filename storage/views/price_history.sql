-- One row per price that a watched item has had, starting with the first one seen.
SELECT
    watch,  -- The name of the watch.
    url,  -- The item's page.
    sku,  -- The site's code for it.
    name,  -- Its name then.
    price,  -- What it cost.
    currency,  -- The currency of the price.
    seen_at,  -- When this price was first seen.
    lead(seen_at) OVER (PARTITION BY watch, item_id ORDER BY seen_at)
        AS replaced_at,  -- When the next one was; null for the present price.
    list_price,  -- Its price before any reduction.
    item_id  -- Its row in products.
FROM stored.prices
