"""The archive: WARC files, and copies of their captures as WARC, CDXJ and WACZ."""
