"""What a site asks of crawlers: robots.txt, page directives and opt-outs."""
