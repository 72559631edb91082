"""Bring in WARC files that other tools wrote: copy their captures, then replay them in order."""
