SELECT * FROM stored.robots
SEMI JOIN (SELECT host FROM stored.hosts SEMI JOIN leased USING (domain)) USING (host)
