-- A host's sitemaps and feeds have proved truthful once two changes that they announced were real,
-- most were, and none has been missed of late. Older hints count a little less than 1.
CREATE OR REPLACE MACRO is_truthful(true_hints, false_hints, owed_hints) AS
    true_hints > 1.5 AND true_hints >= false_hints AND coalesce(owed_hints, 0) = 0;

-- The seconds from a visit to the page's next turn. They are a whole number of gaps, so a run that
-- starts a little early or late finds the same pages due. Gaps are numbered from an odd moment,
-- and not from midnight, when many schedules start.
CREATE OR REPLACE MACRO until_turn(key, visited_at, turns, gap) AS
    gap * (1 + ((hash(key) >> 2)::BIGINT - floor(epoch(visited_at) / gap + 0.57)::BIGINT) % turns)
