"""A site's template: the blocks that its pages share, and that are no part of their content."""
