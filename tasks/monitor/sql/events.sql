-- What a rule on events sees.
SELECT *, pass_id AS batch, event_id AS row_id FROM events
