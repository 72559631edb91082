-- has changes without the text of their version.
SELECT c.url AS what FROM stored.changes c ANTI JOIN stored.texts USING (version_id)
