-- has pages without the text of their latest version.
SELECT p.url AS what FROM stored.pages p ANTI JOIN stored.texts USING (version_id)
