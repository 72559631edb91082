WITH comparable AS (
    FROM price_history WHERE watch = $watch AND price NOTNULL
    QUALIFY currency IS NOT DISTINCT FROM
        first(currency) OVER (PARTITION BY item_id ORDER BY seen_at DESC)
), histories AS (
    SELECT item_id, any_value(currency) AS currency,
        list({{'seen_at': seen_at, 'price': price}} ORDER BY seen_at)[-1000:] AS history,
        if(count(DISTINCT price) > 1, max(seen_at), NULL) AS moved_at
    FROM comparable GROUP BY item_id
)
SELECT url, coalesce(name, sku, url, item_id) AS name, availability, price, h.currency,
    coalesce(history, []) AS history, moved_at, count(*) OVER () AS total
FROM products p LEFT JOIN histories h USING (item_id)
WHERE watch = $watch AND ($url ISNULL OR url = $url)
ORDER BY moved_at DESC NULLS LAST, name, item_id LIMIT $limit OFFSET $offset
