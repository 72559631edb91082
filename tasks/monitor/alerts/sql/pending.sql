FROM stored.alerts WHERE state = 'pending' ORDER BY raised_at, rule, seen_at, url
