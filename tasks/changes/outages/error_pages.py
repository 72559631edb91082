"""Whether a postponed response is a real page or an error page, on a site that is up.

Evidence is the response to a URL that cannot exist (a probe), or one short text on many URLs.
Anything less is a guess, and postpones the response for `outage_grace`.
"""

from nightcrawl.tasks.changes.outages.signature import MANY, Row, Suspicion
from nightcrawl.tasks.changes.outages.verdict import PROBES, ReviewContext, SiteReview
from nightcrawl.tasks.web.urls.names import names_of
from nightcrawl.tasks.web.urls.probes import probes_near

_NOT_FOUND, _BLOCKED = "soft_404", "challenge"  # qualities


def judge_postponed(site: SiteReview, context: ReviewContext) -> None:
    """Call when the run would end, since any later response may show the same error page."""
    postponed = site.in_state("postponed")
    not_found = {hold[name] for hold in site.in_state("probe") for name in ("group", "wording")}
    short = (hold for hold in postponed if hold["trouble"] and hold["suspicion"])
    errors = {hold["group"] for hold in short if hold["copies"] >= MANY}
    kept: dict[str, Row] = {}  # one of the new pages that differ only in quoting their own paths
    doubted = {hold["key"] for hold in postponed}
    sound = [page for page in site.facts["recent"] or () if page["key"] not in doubted]
    for hold in postponed:
        is_shared = hold["copies"] >= (2 if hold["suspicion"] else MANY)
        is_shared |= not hold["trouble"] and hold["same_wording"] >= MANY
        is_likely = is_shared or hold["suspicion"] == Suspicion.SHRUNK
        if not (is_likely or hold["suspicion"] == Suspicion.RETITLED):
            hold["state"] = "released"
            continue
        probe, neighbours = _choose_probe(hold, sound)
        is_waiting = _await_probe(site, hold, probe, context)
        is_overdue = hold["fetched_at"] >= hold["since"] + context.grace
        # The texts of a group are only similar. What sets one apart may be a request id, or real
        # content such as a price. A second visit tells which: a request id does not come twice.
        is_own = hold["is_unique"] and hold["is_repeated"]
        is_missing = bool(not_found & {hold["group"], hold["wording"]})
        is_error = hold["group"] in errors and not is_own
        # A site may show its home page for any URL that it does not know.
        if is_missing and not is_own and names_of(hold["key"]) - {"index", "home"}:
            if not hold["trouble"] or _is_deleted(site, hold, neighbours, is_overdue, context):
                _label(site, hold, _NOT_FOUND)
        elif not (is_waiting or hold["trouble"]):
            repeats_path = hold["suspicion"] == Suspicion.QUOTES_PATH
            repeats_path = repeats_path and kept.setdefault(hold["wording"], hold) is not hold
            _label(site, hold, _BLOCKED if is_error or repeats_path else None)
        elif (is_overdue or not (is_likely or is_missing)) and not (is_waiting or is_error):
            hold["state"] = "released"


def _label(site: SiteReview, hold: Row, quality: str | None) -> None:
    """Release it with this quality. A label is permanent, so a unique text is fetched twice."""
    if quality and hold["is_unique"] and hold["since"] == hold["fetched_at"]:
        site.fetch_again([hold])
    else:
        hold.update(state="released", label=quality)


def _choose_probe(hold: Row, sound: list[Row]) -> tuple[str, list[Row]]:
    """A URL that cannot exist, and working pages in its folder, which no login covers."""
    for prefix, probe in probes_near(hold["key"], hold["seed"]).items():
        within = [page for page in sound if page["key"].startswith(prefix)]
        if neighbours := [page for page in within if page["key"] != prefix]:
            return probe, neighbours
    return probe, within


def _await_probe(site: SiteReview, hold: Row, probe: str, context: ReviewContext) -> bool:
    """Request the probe once in a run. Returns whether its response is still to come."""
    asked = {*(site.facts["asked"] or ()), *site.probe_urls}
    if probe not in asked and hold["run_id"] == context.run_id and len(asked) < PROBES:
        site.probe_urls[probe] = hold["seed"]
    return bool(site.probe_urls or site.facts["is_probing"])


def _is_deleted(
    site: SiteReview, hold: Row, neighbours: list[Row], overdue: bool, context: ReviewContext
) -> bool:
    """A bot check answers for missing URLs too, so the pages beside it must still be served."""
    served = sum(
        page["fetched_at"] >= min(hold["since"], context.started_at) for page in neighbours
    )
    is_widespread = hold["copies"] >= MANY and not (overdue or hold["problem"] == _NOT_FOUND)
    if not neighbours:
        return overdue
    if not (served or is_widespread) and neighbours[0]["visited_at"] < context.started_at:
        site.wanted.add(neighbours[0]["key"])
    return served >= (hold["copies"] if is_widespread else 1)
