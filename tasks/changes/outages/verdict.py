"""Decide whether one site is down as a whole, and what becomes of its held responses.

A site is up if a known page answers as it used to, if several pages have each changed or moved in
a different way, or if it has many new pages. Its outage goes through these states:

    suspected   there has been only trouble since it was last up, so known pages are probed
    collapsed   the probes have failed too; the stored pages are kept for `outage_grace`
    expired     it is still down after the grace, so the held responses are accepted
    over        it is up again
"""

from collections import Counter
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from operator import itemgetter

from nightcrawl.tasks.changes.outages.hold import REDIRECT, REWRITTEN
from nightcrawl.tasks.changes.outages.signature import MANY, Row
from nightcrawl.tasks.web.reasons import Reason
from nightcrawl.tasks.web.urls.normalize import origin_of

PROBES = 4
RELAUNCH = 5  # new pages, each with a text of its own
_MOST = 0.8  # the share of a site's revisited pages whose loss is reported even if it is up
_JUST_BEFORE = timedelta(minutes=10)
_NEVER = datetime.min.replace(tzinfo=UTC)


@dataclass(frozen=True, slots=True)
class ReviewContext:
    """The run, the time and the settings of one review."""

    run_id: str
    started_at: datetime
    now: datetime
    grace: timedelta
    probe_every: timedelta
    last: bool  # the run has no other work left


@dataclass
class SiteReview:
    """`judge` changes `outage` and the states of `holds`, and fills in the rest."""

    outage: Row  # its row of `outages`; the state is null if it has none
    facts: Row  # see facts.sql
    losses: list[Row]  # see losses.sql
    holds: list[Row]  # see holds.sql and groups.py
    wanted: set[str] = field(default_factory=set)  # keys to fetch now
    probe_urls: dict[str, str] = field(default_factory=dict)  # see error_pages.py; with their seeds
    has_transition: bool = False  # its outage began, expired or ended in this review

    def in_state(self, state: str) -> list[Row]:
        return [hold for hold in self.holds if hold["state"] == state]

    def fetch_again(self, holds: list[Row]) -> None:
        for hold in holds:
            hold["state"] = "dropped"
            self.wanted.add(hold["key"])

    def judge(self, context: ReviewContext) -> None:
        outage, held, probes = self.outage, self.in_state("held"), self.facts["probes"]
        trouble = [loss for loss in self.losses if loss["has_failed"]]
        trouble = sorted(trouble + [h for h in held if h["trouble"]], key=itemgetter("fetched_at"))
        up = self._last_up(held, trouble, context)
        trouble = [one for one in trouble if one["fetched_at"] > up]
        is_back = up > (outage["checked_at"] or context.now)
        if outage["state"] == "expired":
            for hold in held:
                hold["state"] = "released"
            if is_back and up >= context.started_at and context.run_id != outage["probed_by"]:
                self._end("over")
        elif outage["state"] == "collapsed" and is_back:
            self.fetch_again(held)
            self._end("over")
        elif outage["state"] == "collapsed":
            self._recheck(trouble, context)
        elif len(probes) < 2:  # a page that is its whole site has nothing to be compared with
            self._accept(held)
            self._clear()
        else:
            self._accept_if_up(
                held, up, context.last and len({one["key"] for one in trouble}) < MANY, context
            )
            if is_back:
                self._clear()
            self._probe_or_collapse(
                [one for one in trouble if one.get("state", "held") == "held"], context
            )

    def note_losses(self, context: ReviewContext) -> None:
        """Have the run report a site that is up, but has lost most of the pages revisited."""
        lost = Counter(loss["trouble"] for loss in self.losses if loss["is_new"])
        tried = lost.total() + self.facts["served"]
        if lost and lost.total() >= max(_MOST * tried, min(MANY, self.facts["pages"])):
            counts = {"tried": tried, "lost": lost.total(), "reason": lost.most_common()[0][0]}
            self.outage.update(counts, state="over", run_id=context.run_id)

    def _last_up(self, held: list[Row], trouble: list[Row], context: ReviewContext) -> datetime:
        """When the site was last seen to be up."""
        up, probes = self.facts["up_at"] or _NEVER, self.facts["probes"]
        redirects = [hold for hold in held if hold["trouble"] == REDIRECT]
        # Redirects to a parking host may keep each path, as a real move does. So one whose target
        # is unfetched (`unseen`) counts only after the seed's has brought that host into scope.
        is_asked = set(probes) <= {one["key"] for one in trouble if one["fetched_at"] > up}
        is_final = (
            context.last and is_asked and not any(hold["target_is_due"] for hold in redirects)
        )
        is_parked = any(hold["copies"] > 1 and not hold["unseen"] for hold in redirects)
        takes_unseen = (is_final or self.outage["state"] == "collapsed") and not is_parked
        own = [h for h in held if h["copies"] == 1 and (takes_unseen or not h.get("unseen"))]
        new = [h for h in held if not (h["trouble"] or h["suspicion"] or h["copies"])]
        new = [hold for hold in new if origin_of(hold["key"]) == self.outage["origin"]]
        for holds, enough in (own, max(2, min(MANY, len(probes)))), (new, RELAUNCH):
            if all(len({hold[name] for hold in holds}) >= enough for name in ("key", "group")):
                up = max(up, holds[-1]["fetched_at"])
        return up

    def _accept_if_up(
        self, held: list[Row], up: datetime, is_isolated: bool, context: ReviewContext
    ) -> None:
        """Accept responses from before `up`, or just after it if few pages failed."""
        # Redirects to one place may have been a brief outage. They, and the new pages that came
        # with them, have to be seen twice. So does what an earlier run could not check.
        copies = {h["key"] for h in held if h["trouble"] == REDIRECT and h["copies"] > 1}
        for hold in held:
            seen, is_stale = (
                hold["fetched_at"],
                hold["run_id"] != context.run_id and up >= context.started_at,
            )
            is_copy = hold["key"] in copies or (copies and not hold["trouble"])
            was_just_up = up >= context.started_at and seen - up < _JUST_BEFORE
            if up >= seen and (is_stale or is_copy) and hold["since"] == seen:
                self.fetch_again([hold])
            elif up >= seen or (is_isolated and was_just_up and not (is_copy or hold["suspicion"])):
                self._accept([hold])

    def _accept(self, holds: list[Row]) -> None:
        """Release them for comparison. A possible error page waits for error_pages.py."""
        for hold in holds:
            is_shared = hold["copies"] > 1 and hold["trouble"] in (REWRITTEN, None)
            hold["state"] = "postponed" if hold["suspicion"] or is_shared else "released"

    def _probe_or_collapse(self, trouble: list[Row], context: ReviewContext) -> None:
        """Probe a site that has had only trouble since it was up. If all fail, it has collapsed."""
        held, probes = self.in_state("held"), self.facts["probes"]
        lost = {one["key"] for one in trouble}
        if not any(hold["trouble"] for hold in held):
            self._accept(held)  # only new pages are held, and no other trouble is left
            held = []
        is_many = len(lost) >= min(MANY, len(probes))
        if not (is_many or held):
            self._clear()
        elif trouble and (context.last or is_many):
            if self.outage["state"] != "suspected":
                since = trouble[0]["fetched_at"]
                self.outage.update(state="suspected", since=since, probes=[], redirected=[])
            self._record_trouble(trouble, context, count=True)
            untried = [key for key in probes if key not in lost]
            # One working page is proof enough, so the other probes wait until the first has failed.
            first = not lost.intersection(self._asked(context))
            asked = self._probe(untried[:1] if first else untried, context)
            is_missing = self.outage["reason"] == Reason.NOT_FOUND
            # The fetcher pauses a host that keeps failing, so its probes may never be sent.
            is_down = not untried or (context.last and not (asked or held or is_missing))
            # The pages of a relaunch or a move may be still to come.
            moves = [hold for hold in held if hold.get("unseen") and hold["copies"] == 1]
            is_early = (
                any(h["target_is_due"] for h in moves) if context.last else is_missing or moves
            )
            if is_down and not (is_early or self.in_state("released")):
                self.outage.update(
                    state="collapsed", run_id=context.run_id, probed_by=context.run_id
                )
                self.has_transition = True
            if not asked:
                self._expire(context)

    def _recheck(self, trouble: list[Row], context: ReviewContext) -> None:
        outage = self.outage
        self._record_trouble(trouble, context, count=outage["run_id"] == context.run_id)
        if outage["unreported"]:
            outage["run_id"] = context.run_id
        # If the old pages are missing and there are new links, it may be a relaunch.
        is_missing = trouble and trouble[-1]["trouble"] == Reason.NOT_FOUND
        new = is_missing and 0 < len(self._asked(context)) <= PROBES and self.facts["unfetched"]
        if (
            outage["probed_by"] != context.run_id
            and context.now >= outage["checked_at"] + context.probe_every
        ):
            self._probe(self.facts["probes"], context)
        elif not (new and self._probe(new, context)):
            self._expire(context)

    def _expire(self, context: ReviewContext) -> None:
        """Only a visit made after the grace can show that the site is still down."""
        is_late = self.outage["checked_at"] >= self.outage["until"]
        if context.last and (is_late or not self.facts["probes"]):
            for hold in {hold["key"]: hold for hold in self.in_state("held")}.values():
                hold.update(state="released", run_id=context.run_id)  # this run reports the change
            for hold in self.in_state("held"):
                hold["state"] = "dropped"
            self._end("expired")
            self.outage["probed_by"] = context.run_id

    def _record_trouble(self, trouble: list[Row], context: ReviewContext, *, count: bool) -> None:
        outage = self.outage
        outage["until"] = outage["since"] + context.grace
        seeds = {hold["seed"] for hold in self.holds if hold["trouble"] == REDIRECT}
        outage["redirected"] = sorted(seeds.union(outage["redirected"] or ()))
        if trouble:
            outage["checked_at"] = max(trouble[-1]["fetched_at"], outage["checked_at"] or _NEVER)
        if trouble and count:
            reasons = {one["key"]: one["trouble"] for one in trouble}
            ((outage["reason"], _),) = Counter(reasons.values()).most_common(1)
            outage["tried"] = outage["lost"] = len(reasons)

    def _asked(self, context: ReviewContext) -> list[str]:
        return (
            list(self.outage["probes"] or ()) if self.outage["probed_by"] == context.run_id else []
        )

    def _probe(self, keys: list[str], context: ReviewContext) -> bool:
        """Request each page once in a run. Returns whether any is newly requested."""
        asked = self._asked(context)
        news = [key for key in keys if key not in asked]
        self.outage.update(probes=asked + news, probed_by=context.run_id)
        self.wanted.update(news)
        return bool(news)

    def _clear(self) -> None:
        if self.outage["state"] == "suspected":
            self.outage.update(state="over", probes=[])

    def _end(self, state: str) -> None:
        self.outage.update(state=state, probes=[])
        self.has_transition = True
