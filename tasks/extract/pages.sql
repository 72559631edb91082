SELECT * FROM stored.pages SEMI JOIN sights USING (key)
