"""The functions that `nightcrawl` exports. The commands of the same names call them."""
