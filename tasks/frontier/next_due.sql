-- When the next stored page is due, or without one, the next URL. Continues due.sql.
SELECT coalesce(min(due_at) FILTER (category = 'revisit'), min(due_at)) AS due_at
FROM due WHERE due_at > epoch($now)
