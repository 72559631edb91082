SELECT p.url, coalesce(p.name, sku, p.url, item_id) AS name, availability, price, h.currency,
    coalesce(history, []) AS history, moved_at, count(*) OVER () AS total
FROM products p LEFT JOIN (FROM ({histories}) WHERE watch = $watch) h USING (item_id)
WHERE p.watch = $watch AND ($url ISNULL OR p.url = $url)
ORDER BY moved_at DESC NULLS LAST, name, item_id LIMIT $limit OFFSET $offset
