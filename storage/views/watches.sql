-- One row per watch: how its last pass went, and what to expect of it.
SELECT
    watch,  -- Its name.
    listing,  -- Its first listing URL.
    state,  -- ok, partial, failed or broken.
    last_pass_at,  -- When its last pass began.
    found,  -- The items that pass found listed.
    advertised,  -- How many the site says there are, if it does.
    next_update_at,  -- When the site is as likely as not to have changed again.
    expected_events,  -- How many events the next pass that finds any should find.
    expected_pass_seconds,  -- How long the next pass should take.
    problem,  -- What is wrong, unless the state is ok.
    found / nullif(advertised, 0) AS coverage,  -- Found as a share of advertised.
    len(pages) AS listing_pages,  -- The listing pages of the last pass.
    events AS last_pass_events,  -- The events it found.
    seconds AS last_pass_seconds,  -- How long it took.
    passes  -- How many passes there have been.
FROM stored.watches
