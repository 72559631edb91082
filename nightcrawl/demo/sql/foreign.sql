SELECT host FROM stored.hosts WHERE NOT list_contains($hosts, host) LIMIT 1
