SELECT title, text, markdown FROM stored.texts WHERE version_id = $version_id
