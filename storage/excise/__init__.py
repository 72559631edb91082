"""Take requests out of the archive, and mend every row that points into it."""
