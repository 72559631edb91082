FROM stored.fetches WHERE fetch_id = $fetch_id
