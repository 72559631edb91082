CREATE TABLE stale AS SELECT page_id FROM (FROM held EXCEPT FROM wanted);
CREATE TABLE missing AS SELECT page_id FROM (FROM wanted EXCEPT FROM held);
