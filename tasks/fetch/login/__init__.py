"""Login jobs: log in to private sites, and detect when a session has ended."""
