"""Work on a page that takes several requests: running its scripts, or logging in for it."""
