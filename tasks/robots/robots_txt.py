"""robots.txt (RFC 9309).

robotspy matches the patterns. Lines, groups and escapes are read here first, because its own
reader loses rules after a BOM or a CR, leaks them between agents and decodes `%2F`.
"""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property

from robots import RobotsParser

from nightcrawl.tasks.web.urls import normalise_escapes, origin_of

# Agents that gather text for training or feeding models.
AI_AGENTS = (
    "GPTBot", "ClaudeBot", "anthropic-ai", "Claude-Web", "CCBot", "Google-Extended",
    "Applebot-Extended", "Meta-ExternalAgent", "FacebookBot", "Bytespider", "PerplexityBot",
    "cohere-ai", "cohere-training-data-crawler", "AI2Bot", "Ai2Bot-Dolma", "Diffbot", "omgili",
    "omgilibot", "Webzio-Extended", "PanguBot", "Timpibot",
)  # fmt: skip

_BOM = re.compile(rb"\xef(?:\xbb\xbf?)?")
_RECORD = re.compile(rb"([A-Za-z-]++)(?:\s*+:|\s)\s*+(.*)")
# RFC 9309 2.2.1 ends a product token at a digit, which would lose the AI agents that have one.
_TOKEN = re.compile(r"\*(?!\S)|ai2bot[a-z-]*|[a-z_-]+")
_SECONDS = re.compile(r"\d{1,9}(?:\.\d*)?|\.\d+", re.ASCII)
_STARS = re.compile(r"\*+")
# robotspy hands patterns to fnmatch, where `?` is a wildcard: both sides spell it as a space.
# An asterisk or dollar in a URL is matched by its escape (RFC 9309 2.2.3).
_LITERAL = str.maketrans({"?": " ", "$": "%24", "*": "%2A"})


@dataclass(frozen=True, slots=True)
class _Rule:
    line: str
    allows: bool
    pattern: str
    prefix: str
    pieces: tuple[str, ...]

    @classmethod
    def read(cls, line: bytes, allows: bool, value: bytes) -> "_Rule":
        text = _STARS.sub("*", normalise_escapes(value.decode("latin-1")))
        pieces = [piece.translate(_LITERAL) for piece in text.removesuffix("$").split("*")]
        pattern = "*".join(pieces) + ("$" if text.endswith("$") else "")
        return cls(line.decode(errors="replace"), allows, pattern, pieces[0], tuple(pieces[1:]))

    def matches(self, path: str) -> bool:
        # robotspy compiles each pattern it sees, so it sees only those that have a chance.
        return (
            len(self.pattern) <= 2 * len(path) + 2
            and all(piece in path for piece in self.pieces)
            and RobotsParser.startswith_pattern(path, self.pattern)
        )


@dataclass(eq=False, slots=True)
class _Group:
    """Shared by its agents, so that many agents with many rules cost a sum, not a product."""

    rules: list[tuple[bytes, bool, bytes]] = field(default_factory=list)
    closed: bool = False


class Robots:
    """A site's robots.txt. URLs are as `tasks.urls.resolve` returns them."""

    def __init__(self, body: bytes) -> None:
        self._groups: dict[str, list[_Group]] = {}
        self._delays: dict[str, float] = {}
        self._by_agent: dict[str, list[_Rule]] = {}
        sitemaps: dict[str, None] = {}
        group = _Group(closed=True)
        # Crawl-delay does not end a group (RFC 9309 2.2.4), yet speaks only to the agents
        # named right above it.
        addressed: list[str] = []
        naming = False
        for line, key, value in _records(body):
            if key == b"user-agent":
                if group.closed:
                    group = _Group()
                if not naming:
                    addressed, naming = [], True
                if token := _TOKEN.match(value.decode("latin-1").lower()):
                    addressed.append(token[0])
                    groups = self._groups.setdefault(token[0], [])
                    if group not in groups[-1:]:
                        groups.append(group)
            elif key in (b"allow", b"disallow"):
                group.closed, naming = True, False
                if value:
                    group.rules.append((line, key == b"allow", value))
            elif key == b"crawl-delay" and (seconds := _SECONDS.match(value.decode("latin-1"))):
                for agent in addressed:
                    self._delays[agent] = max(self._delays.get(agent, 0.0), float(seconds[0]))
                addressed, naming = [], False
            elif key == b"sitemap" and value:
                sitemaps[value.decode(errors="replace")] = None
        self.sitemaps: tuple[str, ...] = tuple(sitemaps)

    def refusal(self, url: str, agent: str = "nightcrawl") -> str | None:
        """The line that bars this URL, or None if it is allowed."""
        rules = self._rules(agent)
        return _deciding_line(rules, _path(url)) if rules else None

    def crawl_delay(self, agent: str = "nightcrawl") -> float | None:
        return self._delays.get(self._name(agent))

    def ai_refusal(self, url: str) -> str | None:
        """The AI agent that is barred from this URL by name, and the line that does it."""
        for agent, rules in self._ai_rules:
            if line := _deciding_line(rules, _path(url)):
                return f"User-agent: {agent}, {line}"
        return None

    @cached_property
    def _ai_rules(self) -> list[tuple[str, list[_Rule]]]:
        # Agents that share their groups need only one verdict.
        distinct: dict[tuple[_Group, ...], str] = {}
        for agent in AI_AGENTS:
            if groups := self._groups.get(agent.lower()):
                distinct.setdefault(tuple(groups), agent)
        return [(agent, self._rules(agent)) for agent in distinct.values()]

    def _name(self, agent: str) -> str:
        """RFC 9309 2.2.1: an agent's own groups replace those for `*`."""
        return agent.lower() if agent.lower() in self._groups else "*"

    def _rules(self, agent: str) -> list[_Rule]:
        if agent not in self._by_agent:
            self._by_agent[agent] = _rank(self._groups.get(self._name(agent), ()))
        return self._by_agent[agent]


def _records(body: bytes) -> Iterator[tuple[bytes, bytes, bytes]]:
    """Each `key: value` line without its comment, its key in lower case, and its value."""
    if body.startswith((b"\xff\xfe", b"\xfe\xff")):
        body = body.decode("utf-16", errors="replace").encode()
    elif bom := _BOM.match(body):
        body = body[bom.end() :]
    for written in body.splitlines():
        line = written.partition(b"#")[0].strip()
        if record := _RECORD.match(line):
            yield line, record[1].lower(), record[2]


def _rank(groups: Iterable[_Group]) -> list[_Rule]:
    """RFC 9309 2.2.2: the longest pattern decides, and Allow wins a tie."""
    written = dict.fromkeys(rule for group in groups for rule in group.rules)
    rules = (_Rule.read(*rule) for rule in written)
    return sorted(rules, key=lambda rule: (-len(rule.pattern), not rule.allows))


def _path(url: str) -> str:
    return normalise_escapes(url[len(origin_of(url)) :] or "/").translate(_LITERAL)


def _deciding_line(rules: list[_Rule], path: str) -> str | None:
    if path == "/robots.txt":  # RFC 9309 2.2.2: always allowed
        return None
    for rule in rules:
        if path.startswith(rule.prefix) and rule.matches(path):
            return None if rule.allows else rule.line
    return None
