SELECT * FROM stored.hosts SEMI JOIN leased USING (domain)
