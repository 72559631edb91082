"""Whether one site has collapsed, and what becomes of the answers that are held for it.

A site is up if any known page answers as it used to, if several have each changed or moved in a
way of their own, or if it has many new pages. It has collapsed if nothing has shown that since its
trouble began, probes included.
"""

from collections import Counter
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from operator import itemgetter

from nightcrawl.tasks.changes.outages.hold import REDIRECT, REWRITTEN
from nightcrawl.tasks.changes.outages.signature import Row
from nightcrawl.tasks.web.reasons import Reason
from nightcrawl.tasks.web.urls.normalize import origin_of

PROBES = 4
MANY = 3  # pages
RELAUNCH = 5  # new pages, each with a text of its own
_MOST = 0.8  # the share of a site's revisited pages whose loss is reported even if it is up
_JUST_BEFORE = timedelta(minutes=10)
_NEVER = datetime.min.replace(tzinfo=UTC)


@dataclass(frozen=True, slots=True)
class Occasion:
    """The run, the time and the settings of one review."""

    run_id: str
    started_at: datetime
    now: datetime
    grace: timedelta
    probe_every: timedelta
    last: bool  # the run has no other work left


@dataclass
class Site:
    """`judge` changes `outage` and the states of `holds`, and fills in the rest."""

    outage: Row  # its row of `outages`; the state is null if it has none
    facts: Row  # see facts.sql
    losses: list[Row]  # see losses.sql
    holds: list[Row]  # see holds.sql and groups.py
    wanted: set[str] = field(default_factory=set)  # keys to fetch now
    probe_urls: dict[str, str] = field(default_factory=dict)  # see error_pages.py; with their seeds
    has_turned: bool = False  # its outage began, expired or ended in this review

    def in_state(self, state: str) -> list[Row]:
        return [hold for hold in self.holds if hold["state"] == state]

    def fetch_again(self, holds: list[Row]) -> None:
        for hold in holds:
            hold["state"] = "dropped"
            self.wanted.add(hold["key"])

    def judge(self, at: Occasion) -> None:
        outage, held, probes = self.outage, self.in_state("held"), self.facts["probes"]
        trouble = [loss for loss in self.losses if loss["has_failed"]]
        trouble = sorted(trouble + [h for h in held if h["trouble"]], key=itemgetter("fetched_at"))
        up = self._last_up(held, trouble, at)
        trouble = [one for one in trouble if one["fetched_at"] > up]
        is_back = up > (outage["checked_at"] or at.now)
        if outage["state"] == "expired":
            for hold in held:
                hold["state"] = "released"
            if is_back and up >= at.started_at and at.run_id != outage["probed_by"]:
                self._end("over")
        elif outage["state"] == "collapsed" and is_back:
            self.fetch_again(held)
            self._end("over")
        elif outage["state"] == "collapsed":
            self._recheck(trouble, at)
        elif len(probes) < 2:  # a page that is its whole site has nothing to be compared with
            self._believe(held)
            self._clear()
        else:
            self._believe_if_up(
                held, up, at.last and len({one["key"] for one in trouble}) < MANY, at
            )
            if is_back:
                self._clear()
            self._suspect([one for one in trouble if one.get("state", "held") == "held"], at)

    def note_losses(self, at: Occasion) -> None:
        """Have the run report a site that is up, if it has lost most of what was revisited."""
        lost = Counter(loss["trouble"] for loss in self.losses if loss["is_new"])
        tried = lost.total() + self.facts["served"]
        if lost and lost.total() >= max(_MOST * tried, min(MANY, self.facts["pages"])):
            counts = {"tried": tried, "lost": lost.total(), "reason": lost.most_common()[0][0]}
            self.outage.update(counts, state="over", run_id=at.run_id)

    def _last_up(self, held: list[Row], trouble: list[Row], at: Occasion) -> datetime:
        """When the site was last seen to be up."""
        up, probes = self.facts["up_at"] or _NEVER, self.facts["probes"]
        redirects = [hold for hold in held if hold["trouble"] == REDIRECT]
        # Redirects to a parking host may keep each path, as a real move does. So one whose target
        # is unfetched (`unseen`) counts only after the seed's has brought that host into scope.
        is_asked = set(probes) <= {one["key"] for one in trouble if one["fetched_at"] > up}
        is_final = at.last and is_asked and not any(hold["target_is_due"] for hold in redirects)
        is_parked = any(hold["copies"] > 1 and not hold["unseen"] for hold in redirects)
        takes_unseen = (is_final or self.outage["state"] == "collapsed") and not is_parked
        own = [h for h in held if h["copies"] == 1 and (takes_unseen or not h.get("unseen"))]
        new = [h for h in held if not (h["trouble"] or h["suspicion"] or h["copies"])]
        new = [hold for hold in new if origin_of(hold["key"]) == self.outage["origin"]]
        for holds, enough in (own, max(2, min(MANY, len(probes)))), (new, RELAUNCH):
            if all(len({hold[name] for hold in holds}) >= enough for name in ("key", "group")):
                up = max(up, holds[-1]["fetched_at"])
        return up

    def _believe_if_up(self, held: list[Row], up: datetime, is_stray: bool, at: Occasion) -> None:
        """Settle answers from before `up`, or just after it if few pages failed (`is_stray`)."""
        # Redirects to one place may have been a brief outage. They, and the new pages that came
        # with them, have to be seen twice. So does what an earlier run could not check.
        copies = {h["key"] for h in held if h["trouble"] == REDIRECT and h["copies"] > 1}
        for hold in held:
            seen, is_stale = hold["fetched_at"], hold["run_id"] != at.run_id and up >= at.started_at
            is_copy = hold["key"] in copies or (copies and not hold["trouble"])
            was_just_up = up >= at.started_at and seen - up < _JUST_BEFORE
            if up >= seen and (is_stale or is_copy) and hold["since"] == seen:
                self.fetch_again([hold])
            elif up >= seen or (is_stray and was_just_up and not (is_copy or hold["suspicion"])):
                self._believe([hold])

    def _believe(self, holds: list[Row]) -> None:
        """What may be an error page is left to `error_pages`."""
        for hold in holds:
            is_shared = hold["copies"] > 1 and hold["trouble"] in (REWRITTEN, None)
            hold["state"] = "postponed" if hold["suspicion"] or is_shared else "released"

    def _suspect(self, trouble: list[Row], at: Occasion) -> None:
        """Probe a site that has had only trouble since it was up. If all fail, it has collapsed."""
        held, probes = self.in_state("held"), self.facts["probes"]
        lost = {one["key"] for one in trouble}
        if not any(hold["trouble"] for hold in held):
            self._believe(held)  # new pages, with nothing left to doubt them for
            held = []
        is_many = len(lost) >= min(MANY, len(probes))
        if not (is_many or held):
            self._clear()
        elif trouble and (at.last or is_many):
            if self.outage["state"] != "suspected":
                since = trouble[0]["fetched_at"]
                self.outage.update(state="suspected", since=since, probes=[], redirected=[])
            self._note(trouble, at, count=True)
            untried = [key for key in probes if key not in lost]
            # One sound page settles it, so the others are asked for only if that one fails.
            first = not lost.intersection(self._asked(at))
            asked = self._probe(untried[:1] if first else untried, at)
            is_missing = self.outage["reason"] == Reason.NOT_FOUND
            # The fetcher pauses a host that keeps failing, so its probes may never be sent.
            is_down = not untried or (at.last and not (asked or held or is_missing))
            # The pages of a relaunch or a move may be still to come.
            moves = [hold for hold in held if hold.get("unseen") and hold["copies"] == 1]
            is_early = any(h["target_is_due"] for h in moves) if at.last else is_missing or moves
            if is_down and not (is_early or self.in_state("released")):
                self.outage.update(state="collapsed", run_id=at.run_id, probed_by=at.run_id)
                self.has_turned = True
            if not asked:
                self._expire(at)

    def _recheck(self, trouble: list[Row], at: Occasion) -> None:
        outage = self.outage
        self._note(trouble, at, count=outage["run_id"] == at.run_id)
        if outage["unreported"]:
            outage["run_id"] = at.run_id
        # If the old pages are missing and there are new links, it may be a relaunch.
        is_missing = trouble and trouble[-1]["trouble"] == Reason.NOT_FOUND
        new = is_missing and 0 < len(self._asked(at)) <= PROBES and self.facts["unfetched"]
        if outage["probed_by"] != at.run_id and at.now >= outage["checked_at"] + at.probe_every:
            self._probe(self.facts["probes"], at)
        elif not (new and self._probe(new, at)):
            self._expire(at)

    def _expire(self, at: Occasion) -> None:
        """Only a visit made after the grace can show that the site is still down."""
        is_late = self.outage["checked_at"] >= self.outage["until"]
        if at.last and (is_late or not self.facts["probes"]):
            for hold in {hold["key"]: hold for hold in self.in_state("held")}.values():
                hold.update(state="released", run_id=at.run_id)  # this run reports the change
            for hold in self.in_state("held"):
                hold["state"] = "dropped"
            self._end("expired")
            self.outage["probed_by"] = at.run_id

    def _note(self, trouble: list[Row], at: Occasion, *, count: bool) -> None:
        outage = self.outage
        outage["until"] = outage["since"] + at.grace
        seeds = {hold["seed"] for hold in self.holds if hold["trouble"] == REDIRECT}
        outage["redirected"] = sorted(seeds.union(outage["redirected"] or ()))
        if trouble:
            outage["checked_at"] = max(trouble[-1]["fetched_at"], outage["checked_at"] or _NEVER)
        if trouble and count:
            reasons = {one["key"]: one["trouble"] for one in trouble}
            ((outage["reason"], _),) = Counter(reasons.values()).most_common(1)
            outage["tried"] = outage["lost"] = len(reasons)

    def _asked(self, at: Occasion) -> list[str]:
        return list(self.outage["probes"] or ()) if self.outage["probed_by"] == at.run_id else []

    def _probe(self, keys: list[str], at: Occasion) -> bool:
        """Ask for each once in a run. Returns whether any had not been asked for."""
        asked = self._asked(at)
        news = [key for key in keys if key not in asked]
        self.outage.update(probes=asked + news, probed_by=at.run_id)
        self.wanted.update(news)
        return bool(news)

    def _clear(self) -> None:
        if self.outage["state"] == "suspected":
            self.outage.update(state="over", probes=[])

    def _end(self, state: str) -> None:
        self.outage.update(state=state, probes=[])
        self.has_turned = True
