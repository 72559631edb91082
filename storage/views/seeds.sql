-- One row per remembered seed. A null option follows the settings of each run.
SELECT
    url,  -- The seed.
    state,  -- active or paused.
    source,  -- command, or config for the seed of a [[site]] table.
    scope,  -- prefix, host, domain or any.
    include,  -- Patterns that its URLs must match.
    exclude,  -- Patterns that its URLs must not match.
    max_depth,  -- The most links followed from it.
    requisites,  -- Whether its pages' images, scripts and styles are archived.
    tags,  -- The tags of its site.
    added_at,  -- When it was first given.
    render  -- Whether its pages' scripts are run: never, auto or always.
FROM stored.seeds
WHERE state <> 'removed'
