FROM stored.frontier WHERE key = $key
