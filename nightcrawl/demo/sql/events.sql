FROM events WHERE seen_at >= $since ORDER BY kind, sku
