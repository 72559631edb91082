SELECT key, text, metadata FROM stored.texts SEMI JOIN current USING (version_id)
