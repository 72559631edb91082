-- has requests that occur more than once.
SELECT min(url) AS what FROM stored.fetches GROUP BY fetch_id HAVING count(*) > 1
