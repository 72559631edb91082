SELECT url, duplicate_of FROM pages WHERE duplicate_of IS NOT NULL
ORDER BY host = 'mirror.localhost' DESC, url
