-- What a visit is worth after `days`, to a page that changes `rate` times a day:
--     score * (1 - exp(-x) * (1 + x)) / rate,  where x = rate * days
-- It levels off at score / rate, so a page too fast to keep fresh gets fewer visits.
CREATE OR REPLACE MACRO visit_value(score, rate, days) AS
CASE
    WHEN rate IS NULL THEN days::DOUBLE  -- the uniform policy: oldest first
    WHEN rate <= 0 OR days <= 0 THEN 0
    -- Near zero the subtraction cancels every digit, so its series stands in.
    WHEN rate::DOUBLE * days < 1e-4
        THEN score::DOUBLE * rate * days * days * (0.5 - rate::DOUBLE * days / 3)
    ELSE score * (1 - exp(-rate::DOUBLE * days) * (1 + rate::DOUBLE * days)) / rate
END
