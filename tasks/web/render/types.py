"""What passes between the browser and the fetcher. This needs no Playwright."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from http.cookiejar import Cookie
from typing import Protocol


class RenderError(Exception):
    """The message says why the page could not be rendered."""


@dataclass(frozen=True, slots=True)
class Call:
    """A request that a page makes."""

    url: str
    kind: str  # document, script, style, data or beacon
    headers: dict[str, str] = field(default_factory=dict)  # by lower-case name
    method: str = "GET"
    body: bytes | None = None

    @property
    def is_code(self) -> bool:
        return self.kind in ("script", "style")


@dataclass(frozen=True, slots=True)
class Reply:
    status: int
    headers: list[tuple[str, str]]
    body: bytes  # decoded

    def header(self, name: str) -> str:
        return ", ".join(value for own, value in self.headers if own == name)


@dataclass(slots=True)
class Dom:
    markup: str = ""
    with_stubs: str = ""  # the markup, and in it what the page shows of stub responses
    frames: list[str] = field(default_factory=list)  # those from other sites; never loaded
    routes: list[str] = field(default_factory=list)  # its links with `#/` or `#!/`
    media: list[str] = field(default_factory=list)  # images, fonts and videos; never loaded
    destinations: list[str] = field(default_factory=list)  # where its scripts tried to navigate
    blocked: dict[str, str] = field(default_factory=dict)  # why each URL failed in the browser
    cut_short: str | None = None  # the limit that stopped a page that was still growing


class Network(Protocol):
    """Serves all the requests of one page."""

    @property
    def cookies(self) -> Sequence[Cookie]:
        """The cookies that the page starts with."""

    def answer(self, call: Call) -> Reply | None:
        """Called on other threads, and may block."""

    def note_use(self, text: str) -> None:
        """Report console output or markup, which may show that the page has used a stub."""
