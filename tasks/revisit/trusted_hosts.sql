-- Hosts where at least half the announced changes were real. Each starts with credit for three
-- false ones: its chance to prove itself.
SELECT host FROM stored.host_estimates WHERE false_hints <= true_hints + 3 ORDER BY host
