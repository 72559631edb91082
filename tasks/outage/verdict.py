"""Whether one site has collapsed, and what becomes of the answers that are held for it.

A site is up if any known page answers as it used to, or if several have each changed or moved in
a way of their own. It has collapsed if none has done so since its trouble began, probes included.
"""

from collections import Counter
from dataclasses import dataclass, field
from datetime import datetime, timedelta

from nightcrawl.tasks.outage.hold import REDIRECT, REWRITTEN, Row
from nightcrawl.tasks.outage.likeness import alike, destination
from nightcrawl.tasks.web.reasons import Reason

PROBES = 4
_SEVERAL = 3
_COMPARED = 100  # rewritten pages that each other one is compared with
_JUST_BEFORE = timedelta(minutes=10)


@dataclass(frozen=True, slots=True)
class Occasion:
    run_id: str
    now: datetime
    grace: timedelta
    probe_every: timedelta
    last: bool  # the run has no other work left


@dataclass
class Site:
    """`judge` changes `outage` and the states of `holds`, and fills in the rest."""

    outage: Row
    visits: list[Row]  # in order; see visits.sql
    holds: list[Row]
    probes: list[str]
    wanted: set[str] = field(default_factory=set)  # keys to fetch now
    ended: bool = False

    def judge(self, at: Occasion) -> None:
        several, state = min(_SEVERAL, len(self.probes)), self.outage["state"]
        own_way = _in_their_own_way(self.holds)
        distinct = {hold["key"] for hold in self.holds if hold["visit_id"] in own_way}
        speak = own_way if len(distinct) >= max(several, 2) else set()
        sound = [v for v in self.visits if not v["trouble"] or v["visit_id"] in speak]
        trouble = [v for v in self.visits if not sound or v["fetched_at"] > sound[-1]["fetched_at"]]
        back = state in ("collapsed", "expired") and [
            visit for visit in sound if visit["fetched_at"] > self.outage["checked_at"]
        ]
        if state == "expired":
            self._settle(self.holds, "released")
            if back and back[-1]["run_id"] != self.outage["probed_by"]:
                self._end("over")
        elif back:
            self._settle(self.holds, "dropped")
            self._end("over")
        elif state == "collapsed":
            self._wait(trouble, at)
        elif several < 2:  # a page that is its whole site has nothing to be compared with
            self._settle(self.holds, "released")
            self._clear()
        else:
            self._vouch(sound, trouble, own_way, at)
            settled = {hold["visit_id"] for hold in self.holds if hold["state"] != "held"}
            self._suspect([v for v in trouble if v["visit_id"] not in settled], several, at)

    def _vouch(self, sound: list[Row], trouble: list[Row], own_way: set[str], at: Occasion) -> None:
        """Settle what was held while the site was up."""
        latest = {visit["run_id"]: visit["fetched_at"] for visit in sound}
        # One page at several URLs may have been a brief outage, so it has to be seen twice.
        copies = {
            hold["visit_id"]
            for hold in self.holds
            if hold["trouble"] in (REWRITTEN, REDIRECT) and hold["visit_id"] not in own_way
        }
        stray = at.last and len({visit["key"] for visit in trouble}) < _SEVERAL
        for hold in self.holds:
            seen, up = hold["fetched_at"], latest.get(hold["run_id"])
            copy = hold["visit_id"] in copies or (bool(copies) and not hold["trouble"])
            if up and not copy and (up >= seen or (stray and seen - up < _JUST_BEFORE)):
                self._settle([hold], "released")
            elif sound and sound[-1]["fetched_at"] >= seen:
                self._settle([hold], "released" if hold["confirmed"] else "doubted")
        if sound and sound[-1]["fetched_at"] > (self.outage["checked_at"] or at.now):
            self._clear()

    def _suspect(self, trouble: list[Row], several: int, at: Occasion) -> None:
        lost = {visit["key"] for visit in trouble}
        holds = [hold for hold in self.holds if hold["state"] == "held"]
        if not any(hold["trouble"] for hold in holds):
            self._settle(holds, "released")  # new pages, with nothing left to doubt them for
            holds = []
        if len(lost) < several and not holds:
            self._clear()
        elif trouble and (at.last or len(lost) >= several):
            if self.outage["state"] != "suspected":
                self.outage.update(state="suspected", since=trouble[0]["fetched_at"], probes=[])
            self._note(trouble, at, count=True)
            untried = [key for key in self.probes if key not in lost]
            # One sound page settles it, so the others are asked for only if that one fails.
            first = not lost.intersection(self._asked(at))
            asked = self._probe(untried[:1] if first else untried, at)
            # A host that fails again and again is parked, and then no probe can be sent.
            down = not holds and self.outage["reason"] != Reason.NOT_FOUND
            if not untried or (at.last and not asked and down):
                self.outage.update(state="collapsed", run_id=at.run_id, probed_by=at.run_id)
            if not asked:
                self._expire(at)

    def _wait(self, trouble: list[Row], at: Occasion) -> None:
        outage = self.outage
        self._note(trouble, at, count=outage["run_id"] == at.run_id)
        if outage["unreported"]:
            outage["run_id"] = at.run_id
        if outage["probed_by"] != at.run_id and at.now >= outage["checked_at"] + at.probe_every:
            self._probe(self.probes, at)
        else:
            self._expire(at)

    def _expire(self, at: Occasion) -> None:
        """Only a visit made after the grace can show that the site is still down."""
        if at.last and (self.outage["checked_at"] >= self.outage["until"] or not self.probes):
            latest = {hold["key"]: hold for hold in self.holds}
            for hold in self.holds:
                if hold["state"] == "held" and hold is latest[hold["key"]]:
                    hold.update(state="released", run_id=at.run_id)  # whose change it becomes
                elif hold["state"] == "held":
                    hold["state"] = "dropped"
            self._end("expired")
            self.outage["probed_by"] = at.run_id

    def _note(self, trouble: list[Row], at: Occasion, *, count: bool) -> None:
        outage = self.outage
        outage["until"] = outage["since"] + at.grace
        outage["redirected"] = sorted({h["seed"] for h in self.holds if h["trouble"] == REDIRECT})
        if trouble:
            last = trouble[-1]["fetched_at"]
            outage["checked_at"] = max(last, outage["checked_at"] or last)
        if trouble and count:
            reasons = {visit["key"]: visit["trouble"] for visit in trouble}
            ((outage["reason"], _),) = Counter(reasons.values()).most_common(1)
            outage["tried"] = outage["lost"] = len(reasons)

    def _asked(self, at: Occasion) -> list[str]:
        return list(self.outage["probes"] or ()) if self.outage["probed_by"] == at.run_id else []

    def _probe(self, keys: list[str], at: Occasion) -> bool:
        """Ask for each once in a run. Returns whether any was news."""
        asked = self._asked(at)
        news = [key for key in keys if key not in asked]
        self.outage.update(probes=asked + news, probed_by=at.run_id)
        self.wanted.update(news)
        return bool(news)

    def _settle(self, holds: list[Row], state: str) -> None:
        for hold in holds:
            if hold["state"] == "held":
                hold["state"] = state
                if state != "released":
                    self.wanted.add(hold["key"])

    def _clear(self) -> None:
        if self.outage["state"] == "suspected":
            self.outage.update(state="over", probes=[])

    def _end(self, state: str) -> None:
        self.outage.update(state=state, probes=[])
        self.ended = True


def _in_their_own_way(holds: list[Row]) -> set[str]:
    """The visits that found a text, or a redirect, that no other page of the site gave."""
    sources: dict[str, set[str]] = {}
    ways = {
        hold["visit_id"]: destination(hold["url"], hold["canonical"])
        for hold in holds
        if hold["trouble"] == REDIRECT
    }
    for hold in holds:
        if way := ways.get(hold["visit_id"]):
            sources.setdefault(way, set()).add(hold["key"])
    found = {visit_id for visit_id, way in ways.items() if len(sources[way]) == 1}
    texts = [hold for hold in holds if hold["trouble"] == REWRITTEN]
    for place, hold in enumerate(texts):
        near = texts[max(0, place - _COMPARED // 2) : place + _COMPARED // 2]
        others = [other["likeness"] for other in near if other["key"] != hold["key"]]
        if not others or not any(alike(hold["likeness"], others)):
            found.add(hold["visit_id"])
    return found
