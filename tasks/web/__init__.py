"""What lies below the stages: URLs, HTTP, robots.txt, links, sessions and the browser."""
