SELECT * FROM stored.frontier SEMI JOIN visits USING (key)
