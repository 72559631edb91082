"""What a browser loads to show a page, as named in its markup, stylesheets and scripts."""
