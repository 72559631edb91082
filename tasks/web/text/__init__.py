"""Plain text: its statements, dates, times and prices, and how alike two texts are."""
