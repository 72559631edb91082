"""The input and the result of a content handler. Plug-ins import these types."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from enum import StrEnum
from typing import TYPE_CHECKING, Protocol, TypeAlias

if TYPE_CHECKING:
    from nightcrawl.tasks.web.text.statements import Index

JSON: TypeAlias = "Mapping[str, JSON] | Sequence[JSON] | str | int | float | bool | None"


class Quality(StrEnum):
    """A label for the quality of a page's text. The values are public: users query them."""

    OK = "ok"
    THIN = "thin"
    SPAM = "spam"
    EMPTY = "empty"
    NEEDS_JAVASCRIPT = "needs_javascript"
    SOFT_404 = "soft_404"
    CHALLENGE = "challenge"
    LOGIN = "login"
    UNREADABLE = "unreadable"


@dataclass(frozen=True, slots=True)
class Capture:
    """One archived response, with its transfer and content encodings undone."""

    url: str
    media_type: str  # in lower case and without parameters: "text/html"
    content_type: str | None  # the header as it was sent
    body: bytes = field(repr=False)
    selector: str | None = None  # the site's CSS selector for its main content
    markdown_links: bool = False  # whether Markdown should keep links and images
    remove: str | None = None  # the site's CSS selector for what to drop before extraction


@dataclass(frozen=True, slots=True)
class Content:
    """What was extracted from a capture. A difference in any field makes a new version."""

    text: str
    title: str | None = None
    markdown: str | None = None
    language: str | None = None
    published_at: datetime | None = None
    quality: Quality = Quality.OK
    metadata: Mapping[str, JSON] = field(default_factory=dict)
    author: str | None = None  # several are joined by "; "
    description: str | None = None
    modified_at: datetime | None = None
    page_type: str | None = None


@dataclass(frozen=True, slots=True)
class SiteCapture(Capture):
    """Internal: a capture, with the hashes of the blocks that its site repeats on most pages."""

    boilerplate: Collection[int] = ()


@dataclass(frozen=True, slots=True)
class PageContent(Content):
    """Internal: the further fields that the HTML handler returns."""

    blocks: Sequence[int] = ()  # hashes of the blocks that may be the site's boilerplate
    dropped: Sequence[str] = ()  # the text of the blocks that were dropped as boilerplate
    anchors: Sequence[str] | None = None  # the URL fragments of its headings and <dt> terms
    index: "Index | None" = None  # set if the page is mostly a list of links, or a form


class Handler(Protocol):
    """Reads captures of some media types, such as `application/epub+zip` or `image/*`."""

    @property
    def media_types(self) -> Collection[str]: ...

    def __call__(self, capture: Capture, /) -> Content: ...


def unreadable(problem: str) -> Content:
    return Content("", quality=Quality.UNREADABLE, metadata={"problem": problem})
