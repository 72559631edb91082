SELECT host, count(*) AS requests FROM stored.fetches
WHERE run_id = $run_id AND role = 'page' GROUP BY host
