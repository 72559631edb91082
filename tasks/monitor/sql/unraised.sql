FROM matches ANTI JOIN stored.alerts USING (alert_id) ORDER BY seen_at, url
