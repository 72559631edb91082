-- Each item's prices in its present currency. `moved_at` is null if they are all the same.
SELECT watch, item_id, arg_max(url, seen_at) AS url, arg_max(name, seen_at) AS name,
    any_value(currency) AS currency,
    list({{'seen_at': seen_at, 'price': price}} ORDER BY seen_at)[-1000:] AS history,
    if(count(DISTINCT price) > 1, max(seen_at), NULL) AS moved_at
FROM (
    FROM price_history WHERE price NOTNULL
    QUALIFY currency IS NOT DISTINCT FROM
        first(currency) OVER (PARTITION BY watch, item_id ORDER BY seen_at DESC)
) GROUP BY watch, item_id
