SELECT watch, listing, state, problem, last_pass_at, found, advertised, next_update_at,
    expected_events, expected_pass_seconds
FROM watches ORDER BY watch
