"""What passes between the browser and the fetcher. This needs no Playwright."""

from dataclasses import dataclass, field


class RenderError(Exception):
    """Says what became of the page."""


@dataclass(frozen=True, slots=True)
class Call:
    """A request that a page makes. One with a body is a POST."""

    url: str
    kind: str  # document, script, style or data
    headers: dict[str, str] = field(default_factory=dict)  # by lower-case name
    body: bytes | None = None


@dataclass(frozen=True, slots=True)
class Reply:
    status: int
    headers: list[tuple[str, str]]
    body: bytes  # decoded


@dataclass(slots=True)
class Dom:
    markup: str = ""
    routes: list[str] = field(default_factory=list)  # its links with `#/` or `#!/`
    media: list[str] = field(default_factory=list)  # asked for, and not loaded
    destinations: list[str] = field(default_factory=list)  # where its scripts wanted to go
