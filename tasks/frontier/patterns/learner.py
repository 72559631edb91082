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
from nightcrawl.tasks.frontier.patterns.novelty import Content, Novelty, SeenContent, short_hash
from nightcrawl.tasks.frontier.patterns.parameters import ValueCounts
from nightcrawl.tasks.frontier.patterns.shapes import Shape, has_views, series_of, shape_of
from nightcrawl.tasks.frontier.patterns.stats import Fault, PatternStats, StatsByPattern
from nightcrawl.tasks.web.links.page import Link
from nightcrawl.tasks.web.reasons import Reason, Refusal
from nightcrawl.tasks.web.urls.normalize import identity

CHECK_EVERY = timedelta(days=7)
_FEW, _MANY = 3, 8  # parents with a bad view that close it; many if it has its own id
_REWARD, _SMALL_REWARD = 8, 2  # so 1 good page in 9 keeps a series open, 1 in 3 a parameter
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

    penalized_in: list[str] | None = None  # if unproductive; rewarded if it leads to a good page
    parent: str = ""
    key_phrases: Sequence[int] = ()  # this and `amounts` are as in `Content`
    amounts: int = 0

    @property
    def is_unproductive(self) -> bool:
        return self.penalized_in is not None


class _Match(NamedTuple):
    """The names of the patterns that a URL belongs to."""

    shape: Shape
    parent: _Page
    views: list[str]  # the exact view, and then the view with any values
    parameters: list[str]
    series: list[str]  # none for a feed


class Patterns:
    """One host's URL patterns. `reopened` is set when its postponed URLs need another check."""

    def __init__(self, state: bytes | None = None, *, patience: int = 100) -> None:
        header, packed, seen = [*(state or b"").split(_FORMAT, 2), b"", b""][:3]
        stored: list[Any] = json.loads(zlib.decompress(packed)) if packed else [{}, {}, {}, 0]
        self._stats = StatsByPattern({name: PatternStats(*row) for name, row in stored[0].items()})
        self._pages = {page: _Page(*fields) for page, fields in stored[1].items()}
        self._values, self._originals = ValueCounts(stored[2]), int(stored[3])
        self._seen, self._patience = SeenContent(seen), patience
        self.reopened = bool(header)  # the stored state has an older format

    def dump(self) -> bytes:
        stats = {name: astuple(pattern) for name, pattern in self._stats.items()}
        state = json.dumps([stats, self._pages, self._values, self._originals])
        return _FORMAT + zlib.compress(state.encode(), 1) + _FORMAT + self._seen.dump()

    def refusal(self, entry: Entry, now: datetime, stale_before: datetime) -> Refusal | None:
        """Why a URL should be postponed. A URL that has had content of its own never is."""
        if entry.capture_id and not entry.junk:
            return None
        is_new = entry.role is Role.PAGE and not entry.visited_at
        for name, reason in self._closed_patterns(entry, self._match(entry)):
            pattern = self._stats[name]
            if pattern.takes_sample(is_new=is_new, stale_before=stale_before.timestamp()):
                pattern.sampled_at = now.timestamp()
                return None
            evidence = f"{len(pattern.parents) or round(pattern.penalty)} samples {pattern.fault}"
            return Refusal(reason, f"{name[name.index('/') :]}: {evidence}")
        return None

    def is_closed_to(self, entry: Entry) -> bool:
        return any(self._closed_patterns(entry, self._match(entry)))

    def observe(self, entry: Entry, sample: Sample, now: datetime) -> bool:
        """Learn from a response. Returns whether revisits of this URL may be postponed too."""
        own, parent = short_hash(entry.url), short_hash(entry.discovered_from)
        if entry.capture_id and not entry.junk:
            if (page := self._pages.get(own)) and page.key_phrases:  # keep up with edits
                left = self._read(entry, sample).hashes.intersection(page.key_phrases)
                self._pages[own] = page._replace(key_phrases=sorted(left))
            return False
        match = self._match(entry)
        # A URL may hardly resemble its own parent, and still belong to a view with known faults.
        is_view = match.shape.is_view or bool(self._stats[match.views[0]].parents)
        fault, content = _response_fault(entry, sample, is_view=is_view), None
        is_readable = not fault and sample.fault in (None, Fault.NOINDEX)
        if is_readable and self._must_read(entry, match, sample):
            content = self._read(entry, sample)
        is_good = self._is_good(match, content) if content else is_readable
        if content and not is_good and _is_copy(entry, match.parent, content):
            fault = Fault.COPY

        bad_views = self._judge_view(parent, match, fault, content, is_good)
        penalized = [] if is_good else self._penalize(match, fault, content)
        for name in (*match.views * bool(fault or is_readable), *match.parameters, *match.series):
            self._stats[name].pages += 1
            self._stats[name].sampled_at = now.timestamp()
        self._values.add(match.shape, is_good=is_good)
        if is_good:
            self._reward(match.series)
        if is_good and content:
            self._reward(match.shape.changes, _REWARD if match.shape.is_dated else _SMALL_REWARD)
        if is_good and not sample.fault:
            self._reward_parents(parent, but_for=match.series)
        if content or not is_good:
            read = (content.key_phrases, content.amounts) if content else ((), 0)
            penalized_in = None if is_good else bad_views + penalized
            self._pages[own] = _Page(penalized_in, parent, *read)
            if len(self._pages) > _MAX_PAGES:
                del self._pages[next(iter(self._pages))]
        is_sorting = any(self._is_closed(p, match) for p in penalized if p in match.parameters)
        return is_sorting or bool(fault and not self._stats[match.views[0]].good)

    def _match(self, entry: Entry) -> _Match:
        shape, parent = _shape(entry), self._pages.get(short_hash(entry.discovered_from), _Page())
        if entry.role is Role.FEED:
            place = shape.view.partition("?")[0].replace("#", "*")
            return _Match(shape, parent, [f"view feeds at {place}", "view feeds at /…"], [], [])
        views = [f"view {name}" for name in dict.fromkeys([shape.view, shape.any_view])]
        parameters = self._values.parameters_to_judge(shape, parent.is_unproductive)
        parameters = parameters if entry.discovered_from else []
        return _Match(shape, parent, views, parameters, [f"series {shape.series}"])

    def _closed_patterns(self, entry: Entry, match: _Match) -> Iterator[tuple[str, Reason]]:
        shape, stats = match.shape, self._stats
        is_plain = entry.role is Role.FEED or (shape.is_view and not shape.has_own_id)
        needed, own = _FEW if is_plain else _MANY, stats.get(match.views[0])
        # Each value in a view's query is tried once. Then the results of other values count too.
        views = match.views if match.series else match.views[::-1]  # one sample serves all feeds
        for name in views if own and own.parents and not own.good else ():
            if not stats[name].good and len(stats[name].parents) >= needed:
                yield name, Reason.JUNK

        closed = [name for name in match.parameters if self._is_closed(name, match)]
        from_unproductive = match.parent.is_unproductive
        # A new value may be new content, unless an unproductive page sets it in a closed parameter.
        is_new = closed and set(self._values.new_in(shape)).difference(closed * from_unproductive)
        if closed and not (is_new or self._values.has_new_subject(shape)):
            yield closed[0], Reason.JUNK

        parent = entry.discovered_from
        if match.series and parent and self._is_closed(match.series[0], match):
            is_sibling = series_of(identity(parent)) == shape.series
            if from_unproductive or (is_sibling and short_hash(parent) not in self._pages):
                yield match.series[0], Reason.TRAP

    def _limit(self, name: str, match: _Match) -> int:
        """The penalty that closes a series or a parameter. Good pages raise this limit."""
        share = 20 if name not in match.series else 2 if match.shape.is_dated else 1
        return max(1, self._patience // share) + min(self._patience, self._stats[name].good // 2)

    def _is_closed(self, name: str, match: _Match) -> bool:
        return name in self._stats and self._stats[name].penalty >= self._limit(name, match)

    def _must_read(self, entry: Entry, match: _Match, sample: Sample) -> bool:
        """Whether to analyse the text. That is costly, so most pages count as good without it."""
        series, view = self._stats[match.series[0]], self._stats[match.views[0]]
        is_tried = series.pages >= _WARM_UP
        if (
            series.penalty
            or (is_tried and (series.pages < _WARM_UP + _MANY or series.pages % _READ_EVERY == 0))
            or (match.parameters and not (is_tried and self._values.new_in(match.shape)))
            or (not view.good and (view.parents or match.parent.key_phrases))
            or match.parent.is_unproductive
            or match.shape.is_dated
            or entry.junk
        ):
            return True
        is_original = self._originals < _ORIGINALS and has_views(entry.url, sample.links)
        self._originals += is_original
        return is_original

    def _read(self, entry: Entry, sample: Sample) -> Content:
        shape = _shape(entry)
        in_series = shape.has_own_id or not (shape.is_view or shape.keys)
        page = sample.title, sample.text(), sample.pictures()
        return self._seen.learn(entry.url, *page, in_series=in_series)

    def _is_good(self, match: _Match, content: Content) -> bool:
        shape, is_detail = match.shape, content.novelty is Novelty.DETAIL
        is_step = shape.is_dated or not match.parameters or self._values.new_in(shape)
        if content.novelty is Novelty.SAME and shape.has_own_id and is_step:
            # A known figure, such as an exchange rate, is new if the parent page had another.
            is_detail = content.amounts not in (0, match.parent.amounts)
        has_room = self._stats[match.series[0]].good < _DETAILS * self._patience
        return content.novelty is Novelty.NEW or (is_detail and has_room)

    def _judge_view(
        self,
        parent: str,
        match: _Match,
        fault: Fault | None,
        content: Content | None,
        is_good: bool,
    ) -> list[str]:
        """One URL without a fault keeps its view open for ever. Returns the penalized patterns."""
        view = self._stats[match.views[0]]
        if fault and (view.parents or not view.pages or fault is Fault.COPY):
            for pattern in (self._stats[name] for name in match.views):
                pattern.parents = sorted({*pattern.parents, parent})[:_MANY]
                pattern.fault = fault
            # The target of the first redirect is always new, even if it is a login form.
            return match.views if view.pages or fault is not Fault.REDIRECT else []
        # If the parent has no key phrases, this page may still be a copy, so it proves nothing.
        is_marked = view.parents and view.fault != Fault.COPY
        if fault or (content and (is_good or match.parent.key_phrases or is_marked)):
            self._reward(match.views)
        return []

    def _penalize(self, match: _Match, fault: Fault | None, content: Content | None) -> list[str]:
        """Penalize an unproductive page's series and parameters. Returns their names."""
        costs = dict.fromkeys(match.series, 1.0)
        if fault is Fault.COPY or (content and content.novelty is Novelty.REARRANGED):
            costs |= dict.fromkeys(match.parameters, 1)
        elif not self._values.new_in(match.shape):  # if one id is empty, the next may be full
            costs |= dict.fromkeys(match.parameters, 0.25 if match.shape.is_dated else 1)
        for name, cost in costs.items():
            pattern = self._stats[name]
            pattern.penalty = min(pattern.penalty + cost, self._limit(name, match))
        return [*costs]

    def _reward_parents(self, parent: str, *, but_for: list[str]) -> None:
        """Undo the penalties of the unproductive pages that led to a good page."""
        for _ in range(_FEW):
            if (page := self._pages.get(parent, _Page())).penalized_in is not None:
                self._reward([name for name in page.penalized_in if name not in but_for])
                self._pages[parent], parent = page._replace(penalized_in=None), page.parent

    def _reward(self, names: Iterable[str], amount: int = _REWARD) -> None:
        for name in names:
            self.reopened |= self._stats[name].reward(amount)


def _shape(entry: Entry) -> Shape:
    return shape_of(entry.key, entry.discovered_from and identity(entry.discovered_from))


def _response_fault(entry: Entry, sample: Sample, *, is_view: bool) -> Fault | None:
    """The fault that a response shows without its text. It counts only against a view."""
    if entry.role is Role.FEED:
        return Fault.FEED  # until a page that it names proves good
    leads_back = sample.redirects_to == identity(entry.discovered_from or entry.url)
    is_telling = leads_back or (is_view and sample.fault is not Fault.NOTHING_NEW)
    return sample.fault if is_telling else None


def _is_copy(entry: Entry, parent: _Page, content: Content) -> bool:
    """Of two URLs with one text, the shorter is the original."""
    is_longer = len(entry.url) > len(entry.discovered_from or "")
    return is_longer and bool(parent.key_phrases) and content.hashes.issuperset(parent.key_phrases)
