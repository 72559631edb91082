-- A first pass raises no alerts, not even this one.
SELECT watch, listing AS url, 'broken' AS kind, problem, broken_since AS seen_at,
    concat_ws(' ', watch, epoch_us(broken_since)) AS row_id
FROM stored.watches
WHERE state = 'broken' AND passes > 1
