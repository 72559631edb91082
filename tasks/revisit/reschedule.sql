-- A URL that has been visited again since keeps the date which that visit gave it.
SELECT e.* REPLACE (
    s.change_rate AS change_rate,
    s.planning_rate AS planning_rate,
    if(e.visited_at = v.fetched_at AND e.state = 'fetched', s.next_visit_at, e.next_visit_at)
        AS next_visit_at
)
FROM entries e JOIN schedule s USING (key) JOIN visits v USING (key)
