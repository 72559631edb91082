-- One row per change to a watched item.
SELECT
    watch,  -- The name of the watch.
    url,  -- The item's page.
    sku,  -- The site's code for it.
    kind,  -- new, discontinued, sold_out, back_in_stock, price, quantity or detail.
    "old" AS old,  -- The value until then, as text.
    "new" AS new,  -- The value from then on, as text.
    seen_at,  -- When the change was seen.
    name,  -- The item's name.
    category,  -- Its category.
    field,  -- Which value changed; null for new and discontinued.
    old_price,  -- Its price until then, if that was in the same currency.
    new_price,  -- Its price from then on.
    round(100 * (new_price - old_price) / nullif(old_price, 0), 4)
        AS change_percent,  -- How its price moved: -10 is a drop of a tenth.
    currency,  -- The currency of those prices.
    fields::JSON AS fields,  -- Its description and custom fields.
    item_id,  -- Its row in products.
    pass_id,  -- The pass that saw the change.
    event_id  -- A stable id.
FROM stored.events
