"""What it takes to be let in to a private site, and to notice being shut out."""
