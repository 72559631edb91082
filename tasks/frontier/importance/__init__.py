"""Which pages matter most: PageRank, weighted by seeds and by the user's traffic."""
