"""Traps: families of URLs on one host that go on for ever and yield nothing new.

A family runs up a debt of one for each page that says nothing new, and a page that does, or that
it led to, pays off several. Its unfetched URLs are refused while the debt is past its patience.
Losing real pages is worse than a hundred extra requests, so every doubt is settled for the site.
"""

import json
import zlib
from collections.abc import Callable
from dataclasses import asdict, dataclass, field, replace

from nightcrawl.tasks.frontier.traps.novelty import MEMORY, Evidence, Memory
from nightcrawl.tasks.frontier.traps.patterns import trap_pattern
from nightcrawl.tasks.frontier.traps.shapes import GROWING, checksum, shape_of

__all__ = ["TrapCounters", "trap_pattern"]

WARM_UP = 24  # pages of a family taken on trust, unread
PROOF = 8  # productive pages, after which it is read only by sample while it is out of debt
SAMPLE_EVERY = 12
REPAYMENT = 8  # so one good page in nine keeps a family open
MANY_VARIANTS = 4
MAX_FAMILIES = 64
_MAX_STORED_MEMORIES = 8
_MAX_MARKS = 256


@dataclass(slots=True)
class _Family:
    pages: int = 0
    productive: int = 0
    debt: int = 0
    variants: list[int] = field(default_factory=list)
    marks: list[int] = field(default_factory=list)  # names and folders of its barren pages
    blanks: list[int] = field(default_factory=list)  # its URLs since the last that had text
    memory: Memory = field(default_factory=Memory)

    def repay(self) -> None:
        self.debt = max(0, self.debt - REPAYMENT)


class TrapCounters:
    """One host's families. Not thread-safe: a host has one request at a time."""

    def __init__(self, state: bytes | None = None, *, patience: int = 100) -> None:
        self._patience = patience
        self._families = _load(state) if state else {}

    def refusal(self, url: str) -> str | None:
        """Why a URL that was never fetched should not be, or None."""
        if not any(family.debt >= self._patience for family in self._families.values()):
            return None
        shape = shape_of(url)
        if self._spent(shape.template):
            return self._verdict(shape.template)
        own = self._families.get(shape.template)
        if own and own.productive >= WARM_UP and own.debt < REPAYMENT:
            return None
        # The wider families may hold real pages too, so they refuse only what they have tried.
        facets = self._spent(shape.facets)
        if facets and shape.keys <= set(facets.marks) and not _is_series(own):
            return self._verdict(shape.facets)
        if growing := self._spent(GROWING):
            marks = set(growing.marks)
            if marks.intersection(shape.folders) or (shape.tail[1:] and marks >= set(shape.tail)):
                return self._verdict(GROWING)
        return None

    def observe(self, url: str, text: Callable[[], str], found_on: str | None) -> None:
        """Count a URL's first fetch. `text` is called at most once, and only when needed."""
        text = _once(text)
        shape = shape_of(url)
        parent = shape_of(found_on) if found_on else None
        own = self._family(shape.template, shape.wording)
        # An index or a sitemap is finite, so what it lists is no sign of a trap.
        listed = parent is not None and parent.is_plain and parent.template != shape.template
        serial = shape.is_serial and len(own.variants) < MANY_VARIANTS
        evidence = Evidence.SERIAL if serial else Evidence.LINES
        productive = self._judge(own, url, text, found_on, evidence, blame=not listed)

        if shape.facets:
            facets = self._family(shape.facets, shape.key_set)
            if len(facets.variants) >= MANY_VARIANTS and not self._judge(
                facets, url, text, found_on, Evidence.WORDS
            ):
                productive = False
                _mark(facets, shape.keys)
        if parent and shape.grows_from(parent):
            growing = self._family(GROWING, 0)
            if not self._judge(growing, url, text, found_on, Evidence.LINES):
                productive = False
                _mark(growing, {*shape.folders[-1:], *shape.tail[-1:]})

        # A bare listing earns its keep through the pages it leads to.
        if productive and parent:
            for name in {parent.template, parent.facets} - {shape.template, shape.facets}:
                if name in self._families:
                    self._families[name].repay()

    def dump(self) -> bytes:
        """The state for the host's next lease. Only the busiest families keep their memory."""
        kept = sorted(self._families.items(), key=lambda item: -item[1].debt - item[1].pages)
        state = {}
        for rank, (name, family) in enumerate(kept):
            memory = family.memory if rank < _MAX_STORED_MEMORIES else Memory()
            recent = list(memory.seen)[-(MEMORY if family.debt else MEMORY // 8) :]
            counts = asdict(replace(family, memory=Memory()))
            state[name] = counts | {"memory": [recent, sorted(memory.last_figures)]}
        return zlib.compress(json.dumps(state, separators=(",", ":")).encode(), 1) if state else b""

    def _judge(
        self,
        family: _Family,
        url: str,
        text: Callable[[], str],
        found_on: str | None,
        evidence: Evidence,
        *,
        blame: bool = True,
    ) -> bool:
        """Whether the page was productive, or may be presumed so."""
        family.pages += 1
        if family.pages <= WARM_UP:
            return True
        trusted = family.productive >= PROOF and family.debt == 0 and not family.blanks
        if trusted and family.pages % SAMPLE_EVERY:
            family.productive += 1
            return True
        if not text().strip():
            # Deleted ids lead nowhere, and cost nothing. Blank pages that lead on are a trap.
            family.debt += found_on is not None and checksum(found_on) in family.blanks
            family.blanks = [*family.blanks, checksum(url)][-_MAX_MARKS:]
            return False
        family.blanks = []
        if family.memory.learn(text(), url, evidence):
            family.productive += 1
            family.repay()
            return True
        family.debt += blame
        return False

    def _family(self, name: str, variant: int) -> _Family:
        family = self._families.pop(name, None) or _Family()
        if len(self._families) >= MAX_FAMILIES:
            # Of the half that has waited longest, forget the one that knows least.
            idle = list(self._families.items())[: MAX_FAMILIES // 2]
            del self._families[min(idle, key=lambda item: (item[1].debt, item[1].pages))[0]]
        self._families[name] = family
        if len(family.variants) < MANY_VARIANTS and variant not in family.variants:
            family.variants.append(variant)
        return family

    def _spent(self, name: str) -> _Family | None:
        """The family, if its debt is past its patience, which good pages can double."""
        family = self._families.get(name)
        if family and family.debt >= self._patience + min(self._patience, family.productive // 2):
            return family
        return None

    def _verdict(self, name: str) -> str:
        return f"{self._families[name].debt} pages like {name} yielded nothing new"


def _once(text: Callable[[], str]) -> Callable[[], str]:
    """As `functools.cache`, which takes longer to set up than most pages take to count."""
    kept: list[str] = []

    def recall() -> str:
        if not kept:
            kept.append(text())
        return kept[0]

    return recall


def _is_series(family: _Family | None) -> bool:
    """Whether its URLs so far differ only in their numbers, which facets' URLs seldom do."""
    return family is not None and family.pages > 1 and len(family.variants) == 1


def _mark(family: _Family, marks: set[int] | frozenset[int]) -> None:
    family.marks = [*family.marks, *sorted(marks.difference(family.marks))][-_MAX_MARKS:]


def _load(state: bytes) -> dict[str, _Family]:
    families = {}
    for name, counts in json.loads(zlib.decompress(state)).items():
        seen, figures = counts.pop("memory")
        families[name] = _Family(**counts, memory=Memory(dict.fromkeys(seen), set(figures)))
    return families
