-- One row per match of a standing rule, and per time that a watch broke.
SELECT
    alert_id,  -- A stable id, which its notification and its Prefect event carry too.
    rule,  -- The rule's name, or "watch is broken".
    watch,  -- The watch; null for a change that a crawl saw.
    url,  -- The item or page.
    kind,  -- The kind of event or change, or broken.
    message,  -- Its line in the digest.
    seen_at,  -- When the change was seen.
    raised_at,  -- When the rule matched it.
    state,  -- pending, delivered, or recorded when there is nobody to notify.
    attempts,  -- How many times it has been sent.
    delivered_at,  -- When the last of its recipients had it.
    error  -- Why it is still pending.
FROM stored.alerts
