"""Learn from a host's responses which of its URL patterns are not worth fetching.

A page is *unproductive* if it has no new content and has led to none. Its *parent* is the page that
links to it. A *closed* pattern's URLs are postponed. A URL has three kinds of pattern:

- Its *series*: all URLs of its form. A series closes after many unproductive pages, and only to
  links from such pages. So a trap is cut off, but whatever a real page links to is fetched.
- Its *parameters*. Each closes after a few pages that rearrange known text, as sorted lists do.
- Its *view*: the same link on other pages, such as ?print=1. It closes after a few that copied
  their parent, or were noindex, refused or redirected. An empty page does not count.
"""

import json
import zlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import astuple, dataclass
from datetime import datetime, timedelta
from typing import Any, NamedTuple

from nightcrawl.tasks.entry import Entry, Role
from nightcrawl.tasks.frontier.patterns.families import Families, Family, Fault
from nightcrawl.tasks.frontier.patterns.novelty import Memory, Novelty, Said, mark
from nightcrawl.tasks.frontier.patterns.parameters import Values
from nightcrawl.tasks.frontier.patterns.shapes import Shape, has_views, series_of, shape_of
from nightcrawl.tasks.web.links.page import Link
from nightcrawl.tasks.web.reasons import Reason, Refusal
from nightcrawl.tasks.web.urls.normalize import identity

CHECK_EVERY = timedelta(days=7)
_FEW, _MANY = 3, 8  # parents with a bad view that close it; many if it has its own id
_REPAYMENT, _SPARING = 8, 2  # so 1 good page in 9 keeps a series open, 1 in 3 a parameter
_WARM_UP = 24  # the first pages of a series count as good without being read
_READ_EVERY = 12  # read one page in so many, while a series has no penalty
_ORIGINALS = 200  # pages of a host that are read only so that their views can be recognised
_DETAILS = 50  # times `patience`: the pages of a series that may differ only in details
_MAX_PAGES = 512
_FORMAT = b"patterns 2\n"


@dataclass(frozen=True, slots=True)
class Sample:
    """A response to learn from. Its text is computed only if it is needed."""

    fault: Fault | None = None  # what its status or its robots tag says
    title: str = ""
    text: Callable[[], str] = str
    pictures: Callable[[], list[str]] = list
    links: Sequence[Link] = ()
    redirects_to: str | None = None


class _Page(NamedTuple):
    """What is remembered of a recent page, to judge the pages that it links to."""

    barren_in: list[str] | None = None  # if unproductive; rewarded if it leads to a good page
    parent: str = ""
    witnesses: Sequence[int] = ()  # this and `amounts` are as in `PageSummary`
    amounts: int = 0


class _Case(NamedTuple):
    """The names of the patterns that a URL belongs to."""

    shape: Shape
    parent: _Page
    views: list[str]  # the exact view, and then the view with any values
    parameters: list[str]
    series: list[str]  # none for a feed


class Patterns:
    """One host's URL patterns. `reopened` is set when its postponed URLs need another check."""

    def __init__(self, state: bytes | None = None, *, patience: int = 100) -> None:
        header, packed, said = [*(state or b"").split(_FORMAT, 2), b"", b""][:3]
        stored: list[Any] = json.loads(zlib.decompress(packed)) if packed else [{}, {}, {}, 0]
        self._families = Families({name: Family(*fields) for name, fields in stored[0].items()})
        self._pages = {page: _Page(*fields) for page, fields in stored[1].items()}
        self._values, self._originals = Values(stored[2]), int(stored[3])
        self._memory, self._patience = Memory(said), patience
        self.reopened = bool(header)  # the stored state has an older format

    def dump(self) -> bytes:
        families = {name: astuple(family) for name, family in self._families.items()}
        state = json.dumps([families, self._pages, self._values, self._originals])
        return _FORMAT + zlib.compress(state.encode(), 1) + _FORMAT + self._memory.dump()

    def refusal(self, entry: Entry, now: datetime, stale_before: datetime) -> Refusal | None:
        """Why a URL should be postponed. A URL that has had content of its own never is."""
        if entry.capture_id and not entry.junk:
            return None
        is_new = entry.role is Role.PAGE and not entry.visited_at
        for name, reason in self._closed(entry, self._case(entry)):
            family = self._families[name]
            if family.takes_sample(is_new=is_new, stale_before=stale_before.timestamp()):
                family.sampled_at = now.timestamp()
                return None
            evidence = f"{len(family.parents) or round(family.debt)} samples {family.fault}"
            return Refusal(reason, f"{name[name.index('/') :]}: {evidence}")
        return None

    def is_closed_to(self, entry: Entry) -> bool:
        return any(self._closed(entry, self._case(entry)))

    def observe(self, entry: Entry, sample: Sample, now: datetime) -> bool:
        """Learn from a response. Returns whether revisits of this URL may be postponed too."""
        if entry.capture_id and not entry.junk:
            if (page := self._pages.get(mark(entry.url))) and page.witnesses:  # keep up with edits
                left = self._read(entry, sample).hashes.intersection(page.witnesses)
                self._pages[mark(entry.url)] = page._replace(witnesses=sorted(left))
            return False
        case = self._case(entry)
        fault, said = _sites_word(entry, case.shape, sample), None
        is_readable = not fault and sample.fault in (None, Fault.NOINDEX)
        if is_readable and self._must_read(entry, case, sample):
            said = self._read(entry, sample)
        is_good = self._is_good(case, said) if said else is_readable
        if said and not is_good and _is_copy(entry, case.parent, said):
            fault = Fault.COPY

        owed = self._judge_view(entry, case, fault, said, is_good=is_good)
        blamed = [] if is_good else self._blame(case, fault, said)
        for name in (*case.views * bool(fault or is_readable), *case.parameters, *case.series):
            self._families[name].pages += 1
            self._families[name].sampled_at = now.timestamp()
        self._values.add(case.shape, is_good=is_good)
        if is_good:
            self._repay(case.series)
        if is_good and said:
            self._repay(case.shape.changes, _REPAYMENT if case.shape.is_dated else _SPARING)
        if is_good and not sample.fault:
            self._credit(mark(entry.discovered_from), but_for=case.series)
        if said or not is_good:
            read = (said.witnesses, said.amounts) if said else ((), 0)
            barren_in = None if is_good else owed + blamed
            self._pages[mark(entry.url)] = _Page(barren_in, mark(entry.discovered_from), *read)
            if len(self._pages) > _MAX_PAGES:
                del self._pages[next(iter(self._pages))]
        is_sorting = any(self._is_spent(name, case) for name in blamed if name in case.parameters)
        return is_sorting or bool(fault and not self._families[case.views[0]].good)

    def _case(self, entry: Entry) -> _Case:
        shape, parent = _shape(entry), self._pages.get(mark(entry.discovered_from), _Page())
        if entry.role is Role.FEED:
            place = shape.view.partition("?")[0].replace("#", "*")
            return _Case(shape, parent, [f"view feeds at {place}", "view feeds at /…"], [], [])
        views = [f"view {name}" for name in dict.fromkeys([shape.view, shape.any_view])]
        on_trial = self._values.parameters_on_trial(shape, from_barren=parent.barren_in is not None)
        on_trial = on_trial if entry.discovered_from else []
        return _Case(shape, parent, views, on_trial, [f"series {shape.series}"])

    def _closed(self, entry: Entry, case: _Case) -> Iterator[tuple[str, Reason]]:
        shape, families = case.shape, self._families
        is_plain = entry.role is Role.FEED or (shape.is_view and not shape.names_more)
        needed, own = _FEW if is_plain else _MANY, families.get(case.views[0])
        # Each value in a view's query is tried once. Then the results of other values count too.
        views = case.views if case.series else case.views[::-1]  # one sample serves all feeds
        for name in views if own and own.parents and not own.good else ():
            if not families[name].good and len(families[name].parents) >= needed:
                yield name, Reason.JUNK

        spent = [name for name in case.parameters if self._is_spent(name, case)]
        from_barren = case.parent.barren_in is not None
        # A new value may be new content, unless an unproductive page sets it in a closed parameter.
        is_new = spent and set(self._values.new_in(shape)).difference(spent * from_barren)
        if spent and not (is_new or self._values.has_new_subject(shape)):
            yield spent[0], Reason.JUNK

        if case.series and entry.discovered_from and self._is_spent(case.series[0], case):
            is_sibling = series_of(identity(entry.discovered_from)) == shape.series
            if from_barren or (is_sibling and mark(entry.discovered_from) not in self._pages):
                yield case.series[0], Reason.TRAP

    def _limit(self, name: str, case: _Case) -> int:
        """The penalty that closes a series or a parameter. Good pages raise this limit."""
        share = 20 if name not in case.series else 2 if case.shape.is_dated else 1
        return max(1, self._patience // share) + min(self._patience, self._families[name].good // 2)

    def _is_spent(self, name: str, case: _Case) -> bool:
        return name in self._families and self._families[name].debt >= self._limit(name, case)

    def _must_read(self, entry: Entry, case: _Case, sample: Sample) -> bool:
        """Whether to analyse the text. That is costly, so most pages count as good without it."""
        series, view = self._families[case.series[0]], self._families[case.views[0]]
        is_tried = series.pages >= _WARM_UP
        if (
            series.debt
            or (is_tried and (series.pages < _WARM_UP + _MANY or series.pages % _READ_EVERY == 0))
            or (case.parameters and not (is_tried and self._values.new_in(case.shape)))
            or (not view.good and (view.parents or case.parent.witnesses))
            or case.parent.barren_in is not None
            or case.shape.is_dated
            or entry.junk
        ):
            return True
        is_original = self._originals < _ORIGINALS and has_views(entry.url, sample.links)
        self._originals += is_original
        return is_original

    def _read(self, entry: Entry, sample: Sample) -> Said:
        shape = _shape(entry)
        in_series = shape.names_more or not (shape.is_view or shape.keys)
        page = sample.title, sample.text(), sample.pictures()
        return self._memory.learn(entry.url, *page, in_series=in_series)

    def _is_good(self, case: _Case, said: Said) -> bool:
        shape, is_detail = case.shape, said.novelty is Novelty.DETAIL
        is_step = shape.is_dated or not case.parameters or self._values.new_in(shape)
        if said.novelty is Novelty.SAME and shape.names_more and is_step:
            # A known figure, such as an exchange rate, is new if the parent page had another.
            is_detail = said.amounts not in (0, case.parent.amounts)
        has_room = self._families[case.series[0]].good < _DETAILS * self._patience
        return said.novelty is Novelty.NEW or (is_detail and has_room)

    def _judge_view(
        self, entry: Entry, case: _Case, fault: Fault | None, said: Said | None, *, is_good: bool
    ) -> list[str]:
        """One URL without a fault keeps its view open for ever. Returns the penalized patterns."""
        view = self._families[case.views[0]]
        if fault and (view.parents or not view.pages or fault is Fault.COPY):
            for family in (self._families[name] for name in case.views):
                family.parents = sorted({*family.parents, mark(entry.discovered_from)})[:_MANY]
                family.fault = fault
            # The target of the first redirect is always new, even if it is a login form.
            return case.views if view.pages or fault is not Fault.REDIRECT else []
        # If the parent has no key phrases, this page may still be a copy, so it proves nothing.
        is_marked = view.parents and view.fault != Fault.COPY
        if fault or (said and (is_good or case.parent.witnesses or is_marked)):
            self._repay(case.views)
        return []

    def _blame(self, case: _Case, fault: Fault | None, said: Said | None) -> list[str]:
        """Penalize an unproductive page's series and parameters. Returns their names."""
        costs = dict.fromkeys(case.series, 1.0)
        if fault is Fault.COPY or (said and said.novelty is Novelty.REARRANGED):
            costs |= dict.fromkeys(case.parameters, 1)
        elif not self._values.new_in(case.shape):  # if one id is empty, the next may be full
            costs |= dict.fromkeys(case.parameters, 0.25 if case.shape.is_dated else 1)
        for name, cost in costs.items():
            family = self._families[name]
            family.debt = min(family.debt + cost, self._limit(name, case))
        return [*costs]

    def _credit(self, parent: str, *, but_for: list[str]) -> None:
        """Undo the penalties of the unproductive pages that led to a good page."""
        for _ in range(_FEW):
            if (page := self._pages.get(parent, _Page())).barren_in is not None:
                self._repay([name for name in page.barren_in if name not in but_for])
                self._pages[parent], parent = page._replace(barren_in=None), page.parent

    def _repay(self, names: Iterable[str], amount: int = _REPAYMENT) -> None:
        for name in names:
            self.reopened |= self._families[name].repay(amount)


def _shape(entry: Entry) -> Shape:
    return shape_of(entry.key, entry.discovered_from and identity(entry.discovered_from))


def _sites_word(entry: Entry, shape: Shape, sample: Sample) -> Fault | None:
    """The fault that a response shows without its text. It counts only against a view."""
    if entry.role is Role.FEED:
        return Fault.FEED  # until a page that it names proves good
    leads_back = sample.redirects_to == identity(entry.discovered_from or entry.url)
    is_told = leads_back or (shape.is_view and sample.fault is not Fault.NOTHING_NEW)
    return sample.fault if is_told else None


def _is_copy(entry: Entry, parent: _Page, said: Said) -> bool:
    """Of two URLs with one text, the shorter is the original."""
    is_longer = len(entry.url) > len(entry.discovered_from or "")
    return is_longer and bool(parent.witnesses) and said.hashes.issuperset(parent.witnesses)
