"""Whether a postponed answer is a real page or an error page, on a site that is up.

Evidence is the site's answer to a URL that cannot exist, and one short text on many URLs.
Anything less is a guess, and postpones the answer for `outage_grace`.
"""

from collections import defaultdict

from nightcrawl.tasks.outage.signature import Row, Suspicion
from nightcrawl.tasks.outage.verdict import MANY, PROBES, Occasion, Site
from nightcrawl.tasks.web.names import names_of
from nightcrawl.tasks.web.probes import probes_near

_NOT_FOUND, _BLOCKED = "soft_404", "challenge"  # qualities


def judge_postponed(site: Site, at: Occasion) -> None:
    """Call when the run would end, since any of its answers may be another copy."""
    postponed = site.in_state("postponed")
    known = {hold[name] for hold in site.in_state("probe") for name in ("group", "wording")}
    short = (hold for hold in postponed if hold["trouble"] and hold["suspicion"])
    errors = {hold["group"] for hold in short if hold["copies"] >= MANY}
    echoes = defaultdict(list)  # new pages that differ only in quoting their own URLs
    for hold in postponed:
        if hold["suspicion"] and not hold["trouble"]:
            echoes[hold["wording"]].append(hold)
    doubted = {hold["key"] for hold in postponed}
    sound = [page for page in site.facts["recent"] or () if page["key"] not in doubted]
    for hold in postponed:
        alike, is_error = echoes.get(hold["wording"], [hold]), hold["group"] in errors
        is_shared = hold["copies"] >= (2 if hold["suspicion"] else MANY) or len(alike) >= MANY
        is_likely = is_shared or hold["suspicion"] == Suspicion.SHRUNK
        if not (is_likely or hold["suspicion"] == Suspicion.RETITLED):
            hold["state"] = "released"
            continue
        probe, neighbours = _choose_probe(hold, sound)
        is_waiting = _await_probe(site, hold, probe, at)
        is_overdue = hold["fetched_at"] >= hold["since"] + at.grace
        # A site may show its home page for any URL that it does not know.
        if known & {hold["group"], hold["wording"]} and names_of(hold["key"]) - {"index", "home"}:
            if not hold["trouble"] or _is_deleted(site, hold, neighbours, is_overdue, at):
                hold.update(state="released", label=_NOT_FOUND)
        elif not (is_waiting or hold["trouble"]):
            is_echo = hold["suspicion"] == Suspicion.QUOTES_PATH and hold is not alike[0]
            hold.update(state="released", label=_BLOCKED if is_error or is_echo else None)
        elif (is_overdue or not is_likely) and not (is_waiting or is_error):
            hold["state"] = "released"


def _choose_probe(hold: Row, sound: list[Row]) -> tuple[str, list[Row]]:
    """A URL that cannot exist, beside pages that work. A login may cover a whole folder."""
    for prefix, probe in probes_near(hold["key"], hold["seed"]).items():
        within = [page for page in sound if page["key"].startswith(prefix)]
        if neighbours := [page for page in within if page["key"] != prefix]:
            return probe, neighbours
    return probe, within


def _await_probe(site: Site, hold: Row, probe: str, at: Occasion) -> bool:
    """Ask for it once in a run. Returns whether its answer is still to come."""
    asked = site.facts["asked"] or []
    if probe not in asked and hold["run_id"] == at.run_id and len({*asked, *site.absent}) < PROBES:
        site.absent[probe] = hold["seed"]
    return bool(site.absent or site.facts["is_probing"])


def _is_deleted(site: Site, hold: Row, neighbours: list[Row], overdue: bool, at: Occasion) -> bool:
    """A bot check answers for missing URLs too, so the pages beside it must still be served."""
    served = sum(page["fetched_at"] >= min(hold["since"], at.started_at) for page in neighbours)
    is_crowd = hold["copies"] >= MANY and not (overdue or hold["problem"] == _NOT_FOUND)
    if not neighbours:
        return overdue
    if not (served or is_crowd) and neighbours[0]["visited_at"] < at.started_at:
        site.wanted.add(neighbours[0]["key"])
    return served >= (hold["copies"] if is_crowd else 1)
