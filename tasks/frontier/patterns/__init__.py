"""Learn which of a host's URL patterns yield nothing new, so that their URLs can be postponed."""
