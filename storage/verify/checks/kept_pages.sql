-- has copies of a page that is not in the store.
SELECT f.url AS what
FROM stored.fingerprints f ANTI JOIN stored.pages p ON p.key = f.kept_key
WHERE f.kept_key NOTNULL
