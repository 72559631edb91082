-- points into WARC files that the store does not list.
SELECT DISTINCT warc_file AS what
FROM stored.fetches ANTI JOIN stored.warcs ON path = warc_file
WHERE warc_file NOTNULL
