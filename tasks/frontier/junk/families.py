"""Judge each family of a host's URLs by the answers that its members have had.

One member with content of its own, or that led to some, keeps a family open for good. Losing a
real page is worse than many wasted requests, so a family that is cut is still checked now and then.
"""

import json
import zlib
from collections.abc import Callable, Iterator
from dataclasses import astuple, dataclass, field
from datetime import datetime, timedelta
from enum import StrEnum

from nightcrawl.tasks.frontier.entry import Entry, Role
from nightcrawl.tasks.frontier.junk.copies import Originals
from nightcrawl.tasks.frontier.junk.patterns import Membership, families_of
from nightcrawl.tasks.frontier.traps.shapes import checksum

CHECK_EVERY = timedelta(days=7)
# Samples that it takes to cut a family. It takes fewer if each was a view of the page that led to
# it, or if only visits to pages that are stored already are at stake.
_FEW, _MANY = 3, 8
# New members that are turned down before one is checked. The gap then doubles.
_FIRST_CHECK = {_FEW: 64, _MANY: 4}
_MAX_FAMILIES = 400
_MAX_SOURCES = 256


class Fault(StrEnum):
    NOINDEX = "said noindex"
    CANONICAL = "named another page as canonical"
    COPY = "repeated another page"
    LOGIN = "asked for a login"
    EMPTY = "were empty"
    REDIRECT = "led to pages that were known"
    INDEX = "only listed other pages"
    FEED = "were feeds that named no new page"


@dataclass(frozen=True, slots=True)
class Sample:
    """What an answer says of its URL's worth."""

    fault: Fault | None = None
    canonical: str | None = None  # another page, which the crawl knows
    links: Callable[[], list[str]] = list  # those that may be followed


@dataclass(slots=True)
class _Family:
    is_good: bool = False
    fault: str = ""  # that of its latest sample
    names: list[int] = field(default_factory=list)  # of its samples, up to `_MANY`
    canonicals: list[int] = field(default_factory=list)
    listed: int = 0  # a digest of the content that its last sample linked to
    refused: int = 0
    checked_at: float = 0
    uses: int = 0


class Families:
    """One host's. `reopened` is set when a family that URLs were turned down for proves good."""

    def __init__(self, state: bytes | None = None) -> None:
        families, originals, sources = json.loads(zlib.decompress(state)) if state else ({}, [], {})
        self._families = {name: _Family(*fields) for name, fields in families.items()}
        self._sources: dict[str, list[str]] = sources  # the families of junk that has been fetched
        self.originals = Originals(*originals)
        self.reopened = False

    def refusal(self, entry: Entry, now: datetime, check_before: datetime) -> str | None:
        """Why a URL should not be fetched. One that has been, and had content, always is."""
        if entry.capture_id and not entry.junk:
            return None
        cut = list(self._cut(entry))
        if not cut:
            return None
        pattern, family, needed = cut[0]
        turn, rest = divmod(family.refused + 1, _FIRST_CHECK[needed])
        family.refused += not entry.visited_at
        is_turn = not (entry.visited_at or rest or turn & (turn - 1))
        if is_turn or max(one.checked_at for _, one, _ in cut) < check_before.timestamp():
            for _, one, _ in cut:
                one.checked_at = now.timestamp()
            return None
        return f"{pattern}: {len(family.names)} of {len(family.names)} samples {family.fault}"

    def is_cut(self, entry: Entry) -> bool:
        return any(self._cut(entry))

    def observe(self, entry: Entry, sample: Sample, now: datetime) -> bool:
        """Returns whether it is junk."""
        members = _members(entry)
        families = [self._family(one.pattern) for one in members]
        fault = sample.fault
        if not fault and sample.canonical:
            # A broken site names one page as the canonical of all its pages.
            target = checksum(sample.canonical)
            if not any(target in family.canonicals for family in families):
                fault = Fault.CANONICAL
            for family in families:
                family.canonicals = [*family.canonicals, target][-_MANY:]
        if not fault:
            self._vouch_for([one.pattern for one in members], entry.discovered_from)
            return False
        patterns = [one.pattern for one in members]
        source = self._sources.get(_mark(entry.discovered_from), [])
        self._sources[_mark(entry.url)] = patterns
        if len(self._sources) > _MAX_SOURCES:
            del self._sources[next(iter(self._sources))]
        if any(family.is_good and family.fault == _LEADS for family in families):
            self._vouch_for([], entry.discovered_from)
        for one, family in zip(members, families, strict=True):
            if family.is_good or (one.pattern in source and self._pages_on(family, sample)):
                continue
            family.fault, family.checked_at = fault, now.timestamp()
            family.names = list({*family.names, checksum(one.name)})[:_MANY]
        return True

    def may_be_junk(self, entry: Entry) -> bool:
        known = (self._families.get(one.pattern) for one in _members(entry))
        return not all(family and family.is_good for family in known)

    def content_patterns(self) -> list[str]:
        """Those of the commonest families with content, whose members differ in one name."""
        good = [(f.uses, name) for name, f in self._families.items() if f.is_good and f.uses > 1]
        return [
            name for _, name in sorted(good)[:-9:-1] if name.count("*") == 1 and "#" not in name
        ]

    def dump(self) -> bytes:
        families = {name: astuple(family) for name, family in self._families.items()}
        state = families, [self.originals.titles, list(self.originals.lines)], self._sources
        return zlib.compress(json.dumps(state, separators=(",", ":")).encode(), 1)

    def _cut(self, entry: Entry) -> Iterator[tuple[str, _Family, int]]:
        for one in _members(entry):
            family = self._families.get(one.pattern)
            if family is None or family.is_good:
                continue
            if family.fault == Fault.INDEX and not entry.capture_id:
                continue  # each listing is read once, since it may be the only way to a page
            needed = _FEW if one.is_view or family.fault in (Fault.INDEX, Fault.FEED) else _MANY
            if len(family.names) >= needed:
                yield one.pattern, family, needed

    def _vouch_for(self, patterns: list[str], found_on: str | None) -> None:
        """Open these families, and those of the junk that was the way here."""
        leads = self._sources.get(_mark(found_on), [])
        for pattern in (*patterns, *leads):
            family = self._families.get(pattern) or self._family(pattern)
            if not family.is_good:
                self.reopened |= len(family.names) >= _FEW
                family.is_good, family.fault = True, _LEADS if pattern in leads else ""

    def _pages_on(self, family: _Family, sample: Sample) -> bool:
        """Whether it lists other content than the page before it in a series did."""
        content = (
            url
            for url in sample.links()
            for one in families_of(url, None)
            if (known := self._families.get(one.pattern)) and known.is_good
        )
        before, family.listed = family.listed, checksum(" ".join(content))
        return family.listed != before

    def _family(self, pattern: str) -> _Family:
        if pattern not in self._families and len(self._families) >= _MAX_FAMILIES:
            for name in sorted(self._families, key=lambda n: self._families[n].uses)[:100]:
                del self._families[name]
        family = self._families.setdefault(pattern, _Family())
        family.uses += 1
        return family


_LEADS = "led to content"


def _members(entry: Entry) -> tuple[Membership, ...]:
    found = families_of(entry.key, entry.discovered_from)
    if entry.role is Role.FEED:
        return tuple(one._replace(pattern=f"feeds at {one.pattern}") for one in found)
    return found


def _mark(url: str | None) -> str:
    return f"{checksum(url or ''):x}"
