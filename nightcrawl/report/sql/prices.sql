-- For each watch, the items whose price moved last, with their prices in the present currency.
WITH comparable AS (
    FROM price_history WHERE price IS NOT NULL
    QUALIFY currency IS NOT DISTINCT FROM
        first(currency) OVER (PARTITION BY watch, item_id ORDER BY seen_at DESC)
)
SELECT watch, arg_max(url, seen_at) AS url, arg_max(name, seen_at) AS name,
    any_value(currency) AS currency, max(seen_at) AS moved_at,
    list({'seen_at': seen_at, 'price': price} ORDER BY seen_at)[-200:] AS history
FROM comparable GROUP BY watch, item_id HAVING count(DISTINCT price) > 1
QUALIFY row_number() OVER (PARTITION BY watch ORDER BY moved_at DESC, item_id) <= 6
ORDER BY moved_at DESC
