-- The rows for a rule on changes: those of finished crawls, with the text before and after.
SELECT c.*, now.title, now.text, now.language, before.title AS old_title, before.text AS old_text,
    c.run_id AS batch, concat_ws(' ', c.url, c.kind, epoch_us(c.seen_at)) AS row_id
FROM changes c
LEFT JOIN stored.texts now ON now.version_id = c.version_id
LEFT JOIN stored.texts before ON before.version_id = c.previous_version_id
WHERE c.run_id NOT IN (
    SELECT run_id FROM stored.runs WHERE kind IN ('monitor', 'import') OR outcome = 'running'
)
