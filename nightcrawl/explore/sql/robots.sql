FROM stored.robots WHERE origin = $origin
