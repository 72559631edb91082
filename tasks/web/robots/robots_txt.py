"""robots.txt (RFC 9309).

robotspy matches a URL against one clean group. Lines, groups and escapes are read here first,
because its own reader loses rules after a BOM or a CR, leaks them between agents and decodes `%2F`.
"""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from urllib.parse import unquote

from robots.parser import RobotsParser, Rule

from nightcrawl.tasks.web.robots.directives import AGENT
from nightcrawl.tasks.web.urls.normalize import normalise_escapes, origin_of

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
_AI_USE = re.compile(rb"\bai-(?:train|input)\s*+=\s*+(yes|no)\b")
_STARS = re.compile(r"\*+")
# robotspy decodes escapes, folds `//` and may take `?` for a wildcard, so in rules and paths alike
# these three are swapped for characters that a normalised URL never holds.
# An asterisk or dollar in a URL is matched by its escape (RFC 9309 2.2.3).
_MASK = str.maketrans({"%": "^", "/": "|", "?": "<", "$": "^24", "*": "^2A"})
_ROBOTS_TXT = "/robots.txt".translate(_MASK)  # RFC 9309 2.2.2: always allowed
# A rule's query begins at its `?`, or at the first parameter after a wildcard.
_QUERY = re.compile(r"([^?*]*+(?:\?|\*[^?&=]*+[?&=]))([^%:/?@,;]*+.+)")
_ESCAPES = {character: f"%{ord(character):02X}" for character in ":/?@,;"}
_ESCAPED = re.compile("|".join(_ESCAPES.values()))


@dataclass(frozen=True, slots=True)
class _Rule:
    line: str
    rule: Rule
    pieces: list[str]  # what lies between its wildcards
    longest: str

    @classmethod
    def read(cls, line: bytes, allows: bool, pattern: str) -> "_Rule":
        pieces = [piece.translate(_MASK) for piece in pattern.removesuffix("$").split("*")]
        rule = Rule("*".join(pieces) + ("$" if pattern.endswith("$") else ""), allows)
        return cls(line.decode(errors="replace"), rule, pieces, max(pieces, key=len))

    def may_match(self, path: str) -> bool:
        return (
            path.startswith(self.pieces[0])
            and len(self.rule.path) <= 2 * len(path) + 2
            and all(piece in path for piece in self.pieces)
        )


@dataclass(eq=False, slots=True)
class _Group:
    """Shared by its agents, so that many agents with many rules cost a sum, not a product."""

    rules: list[tuple[bytes, bool, bytes]] = field(default_factory=list)
    signals: list[tuple[bytes, bool, bytes]] = field(default_factory=list)  # as rules for AI use
    closed: bool = False


class Robots:
    """A site's robots.txt. URLs are as `normalize.resolve` returns them."""

    def __init__(self, body: bytes) -> None:
        self._groups: dict[str, list[_Group]] = {}
        self._delays: dict[str, float] = {}
        self._by_agent: dict[str, list[_Rule]] = {}
        sitemaps: dict[str, None] = {}
        group = self._preamble = _Group(closed=True)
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
            elif key == b"content-signal" and (uses := _AI_USE.findall(value.lower())):
                path = value.split()[0].rstrip(b",") if value.startswith(b"/") else b"/"
                group.signals.append((line, b"no" not in uses, path))
            elif key == b"sitemap" and value:
                sitemaps[value.decode(errors="replace")] = None
        self.sitemaps: tuple[str, ...] = tuple(sitemaps)

    def refusal(self, url: str, agent: str = AGENT) -> str | None:
        """The line that bars this URL, or None if it is allowed."""
        rules = self._rules(agent)
        return _deciding_line(rules, _path(url)) if rules else None

    def crawl_delay(self, agent: str = AGENT) -> float | None:
        return self._delays.get(self._name(agent))

    def ai_refusal(self, url: str) -> str | None:
        """The line that signals no AI use of this URL, or that bars an AI agent by name."""
        if self._signals and (line := _deciding_line(self._signals, _path(url))):
            return line
        for agent, rules in self._ai_rules:
            if line := _deciding_line(rules, _path(url)):
                return f"User-agent: {agent}, {line}"
        return None

    @cached_property
    def _signals(self) -> list[_Rule]:
        """The Content-Signal rules of our own group, or else those for every agent."""
        own = [group for group in self._groups.get(AGENT, ()) if group.signals]
        groups = own or [self._preamble, *self._groups.get("*", ())]
        said = [signal for group in groups for signal in group.signals]
        barred = {path for _, allows, path in said if not allows}  # one line may be for each use
        return _clean([_Group([rule for rule in said if not (rule[1] and rule[2] in barred)])])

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
            self._by_agent[agent] = _clean(self._groups.get(self._name(agent), ()))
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


def _clean(groups: Iterable[_Group]) -> list[_Rule]:
    written = dict.fromkeys(rule for group in groups for rule in group.rules)
    return [
        _Rule.read(line, allows, pattern)
        for line, allows, value in written
        for pattern in _spellings(_STARS.sub("*", normalise_escapes(value.decode("latin-1"))))
    ]


def _spellings(pattern: str) -> Iterable[str]:
    """RFC 9309 figure 4: in a query, `https://` and `https%3A%2F%2F` are the same."""
    if not (parts := _QUERY.match(pattern)):
        return [pattern]
    plain = _ESCAPED.sub(lambda escape: unquote(escape[0]), parts[2])
    escaped = plain.translate(str.maketrans(_ESCAPES))
    queries = parts[2], plain, escaped, escaped.replace("%2F", "/")
    return dict.fromkeys(parts[1] + query for query in queries)


def _path(url: str) -> str:
    return normalise_escapes(url[len(origin_of(url)) :] or "/").translate(_MASK)


def _deciding_line(rules: list[_Rule], path: str) -> str | None:
    # robotspy compiles each pattern that it sees, so it sees only those that have a chance.
    group = [each for each in rules if each.longest in path and each.may_match(path)]
    barring = [each for each in group if not each.rule.allowed]
    if not barring or path == _ROBOTS_TXT or _can_fetch(group, path):
        return None
    # robotspy does not name the rule. It is the longest one that bars the path by itself.
    *longer, last = sorted(barring, key=lambda each: -len(each.rule.path))
    return next((each for each in longer if not _can_fetch([each], path)), last).line


def _can_fetch(group: list[_Rule], path: str) -> bool:
    parser = RobotsParser()  # type: ignore[no-untyped-call]
    parser.update_rules(["*"], [each.rule for each in group])
    return bool(parser.can_fetch("*", path))
