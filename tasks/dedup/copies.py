"""Check whether one page contains all of another. Similarity only proposes pairs to check."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from nightcrawl.tasks.web.text.statements import MAX_FRAME, Kind, kind_of, wording
from nightcrawl.tasks.web.urls.normalize import is_same_site, origin_of

_SPHINX_SOURCE = re.compile(r"/_sources(/.+?)(?:\.(?:rst|md|ipynb))?\.txt$")
_VERSION = re.compile(r"/(?:v?\d+(?:\.\d+)+|v\d+|latest|stable)/(?=.)")
_FIGURES = (Kind.FACT, Kind.DATED_ROW)
_MAX_PARAMETERS = 8


@dataclass(frozen=True)
class Text:
    """A page's statements. Each is an integer: a hash of its wording, and its `Kind`."""

    key: str
    statements: Sequence[int]

    @cached_property
    def body(self) -> list[int]:
        return [one for one in map(int, self.statements) if kind_of(one) < Kind.CELL]

    @cached_property
    def title(self) -> list[int]:
        return [one for one in map(int, self.statements) if kind_of(one) >= Kind.TITLE]

    @cached_property
    def wordings(self) -> frozenset[int]:
        return frozenset(map(wording, map(int, self.statements)))

    @cached_property
    def length(self) -> int:
        return sum(kind_of(one) != Kind.BYLINE for one in self.body)

    @cached_property
    def parents(self) -> frozenset[str]:
        return frozenset(parents_of(self.key))

    def beyond(self, other: "Text") -> list[int]:
        """The statements of this page's body that `other` lacks."""
        return [one for one in self.body if wording(one) not in other.wordings]

    def adds(self, kind: Kind, to: "Text") -> bool:
        """Whether this page has a statement of this kind that the page `to` lacks."""
        own = (one for one in map(int, self.statements) if kind_of(one) == kind)
        return not to.wordings.issuperset(map(wording, own))


def is_copy(page: Text, of: Text, *, is_named: bool = False) -> bool:
    """Whether the page `of` has the same title as `page`, and all its statements in order.

    A reprint on another site, or a revision, may add a line with a date, but not change a date. Any
    page may add a credit line, but only another site may change one. `is_named` means that a
    canonical link or the setting `prefer` names `of` as the original. A complete reprint may then
    also add a few lines above and below the text.
    """
    is_reprint = not is_same_site(page.key, of.key)
    is_child = of.key in page.parents
    # Each version of a manual has the same pages, with the version in the site name of the title.
    is_elsewhere = is_reprint or _VERSION.sub("/", page.key) == _VERSION.sub("/", of.key)
    differing = [one for one in page.title if wording(one) not in of.wordings]
    differing += (one for one in of.title if wording(one) not in page.wordings)
    if any(kind_of(one) != Kind.SITE_NAME or not is_elsewhere for one in differing):
        return False
    if not is_reprint and page.adds(Kind.CREDIT, of) and of.adds(Kind.CREDIT, page):
        return False
    body = page.body
    if (is_reprint or is_child) and not of.adds(Kind.BYLINE, page):
        body = [one for one in body if kind_of(one) != Kind.BYLINE]
    if is_reprint and is_named and not of.beyond(page):
        body = _without_frame(body, of)
    theirs = map(wording, of.body)
    return bool(body) and all(wording(one) in theirs for one in body)  # consumes `theirs` in order


def is_part(page: Text, of: Text, *, of_list: bool) -> bool:
    """Whether the parent page `of` has all sentences and facts of `page`.

    `page` may add labels and dates. If they replace the parent's, it is a variant (such as another
    day's menu) and not a part. There are two exceptions: a query on a list may change both, and an
    excerpt of the parent may have its own labels.
    """
    own, has_query = page.beyond(of), "?" in page.key
    allowed = {Kind.LABEL, Kind.BYLINE}
    if not (of_list and has_query and page.title == of.title):
        is_piece = of.adds(Kind.SENTENCE, page) and not has_query
        replaced = {kind for _, kind in _own_places(page, of) & _own_places(of, page)}
        allowed -= replaced - {Kind.LABEL} if is_piece else replaced
        if Kind.SENTENCE not in map(kind_of, set(page.body).difference(own)):
            return not own
    return allowed.issuperset(map(kind_of, own))


def is_message(page: Text, of: Text) -> bool:
    """Whether `page` is one message of the thread `of`: a dated header, and some of its text."""
    ours, theirs = (Counter(map(kind_of, text.body)) for text in (page, of))
    is_shorter = Kind.DATED_ROW in ours and ours[Kind.SENTENCE] < theirs[Kind.SENTENCE]
    return is_shorter and not page.adds(Kind.SENTENCE, of)


def parents_of(key: str) -> Iterator[str]:
    """Yield the URLs that `key` extends: by a parameter, a file extension or more of a path."""
    address, _, query = key.partition("?")
    pairs = query.split("&")
    for left_out in pairs if 1 < len(pairs) <= _MAX_PARAMETERS else ():
        yield f"{address}?{'&'.join(pair for pair in pairs if pair != left_out)}"
    if query:
        yield address
    origin = origin_of(key)
    folder, _, name = address[len(origin) :].rstrip("/").rpartition("/")
    if "." in name:
        yield f"{origin}{folder}/{name.rpartition('.')[0]}"
    while folder:
        yield from (f"{origin}{folder}", f"{origin}{folder}/")
        folder = folder.rpartition("/")[0]


def sphinx_pages_of(key: str) -> list[str]:
    """If `key` is a source file that Sphinx has published, return its page's possible URLs."""
    if not (source := _SPHINX_SOURCE.search(key)):
        return []
    page = key[: source.start()] + source[1]
    return [f"{page}.html", f"{page.removesuffix('/index')}/"]


def _without_frame(body: list[int], of: Text) -> list[int]:
    """Drop up to `MAX_FRAME` statements at each end that `of` lacks, unless they have figures."""
    body = body[:]
    for end in (0, -1) * MAX_FRAME:
        if body and wording(body[end]) not in of.wordings and kind_of(body[end]) not in _FIGURES:
            del body[end]
    return body


def _own_places(page: Text, than: Text) -> set[tuple[int, int]]:
    """For each statement that `than` lacks: the last shared statement before it, and its kind."""
    places, shared = set(), 0
    for one in page.body:
        if wording(one) in than.wordings:
            shared = wording(one)
        else:
            places.add((shared, kind_of(one)))
    return places
