SELECT key, digest, version_id FROM stored.texts SEMI JOIN differing USING (key)
