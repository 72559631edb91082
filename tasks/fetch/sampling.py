"""What an answer shows of its URL's worth, for the host's families to learn from."""

import re
from collections.abc import Callable
from functools import cache

from nightcrawl.tasks.fetch.reading import Reading
from nightcrawl.tasks.frontier.entry import Entry, Role
from nightcrawl.tasks.frontier.junk.families import Families, Fault, Sample
from nightcrawl.tasks.frontier.junk.patterns import families_of
from nightcrawl.tasks.frontier.rules import Rules
from nightcrawl.tasks.web.names import names_of, split
from nightcrawl.tasks.web.urls import identity, origin_of

# A box for logging in may be on every page, so the title or the URL has to agree.
_LOGIN = re.compile(
    r"(?<![a-z])(?:log|sign)[ _-]?(?:in|on|up)(?![a-z])|register|anmeld|connexion|sesi[oó]n"
    r"|вход|로그인|ログイン|登录",
    re.I,
)
_MAX_LINKS = 300


def is_sampled(entry: Entry, rules: Rules) -> bool:
    """Whether a family may be held against it. What the user has named is always fetched."""
    scope = rules.scopes.get(entry.seed or "")
    if scope is None or scope.include or not rules.settings.trap_patience:
        return False
    if entry.role is Role.FEED:
        return not is_sites_own(entry, rules)
    named = scope.site and any(re.search(one, entry.url) for one in scope.site.follow_only)
    return entry.role is Role.PAGE and entry.key not in rules.starts and not named


def is_sites_own(feed: Entry, rules: Rules) -> bool:
    """Whether a seed announces it, as opposed to a single post or tag."""
    return identity(feed.discovered_from or feed.url) in rules.starts or (
        feed.hops > 0 and feed.depth <= 1
    )


def sample_of(
    entry: Entry, page: Reading, families: Families, knows: Callable[[str], bool], *, own: bool
) -> Sample:
    """`own` says that the user runs the site, where noindex condemns only views of a page."""
    if entry.role is Role.FEED:
        return Sample(Fault.FEED)  # until a page that it named proves good

    def links() -> list[str]:
        return [identity(link.url) for link in page.links if not link.nofollow]

    if page.is_index:
        return Sample(Fault.INDEX, links=links)
    if "noindex" in page.directives and (not own or is_view(entry.key, entry.discovered_from)):
        return Sample(Fault.NOINDEX, links=links)
    text, originals, fault = cache(page.text), families.originals, None
    if page.title is not None and families.may_be_junk(entry):
        if page.has_password and _LOGIN.search(f"{page.title} {entry.key}"):
            fault = Fault.LOGIN
        elif originals.has_title(page.title) and originals.has_text(text()):
            fault = Fault.COPY
    if page.is_blank:
        fault = Fault.EMPTY
    canonical = page.canonical and identity(page.canonical)
    defers = canonical and origin_of(canonical) == origin_of(entry.key) and knows(canonical)
    defers = defers and canonical and split(canonical) != split(entry.key)
    if page.title and not fault and originals.has_room and _has_views(entry, page):
        originals.add(page.title, text())
    return Sample(fault, canonical if defers else None, links)


def is_view(key: str, found_on: str | None) -> bool:
    """Whether its query asks for something about the page that links to it."""
    views = (one.is_view for one in families_of(key, found_on))
    return len(split(key)[1]) > 1 and any(views)


def _has_views(entry: Entry, page: Reading) -> bool:
    """Whether it links to other URLs with its name. Only then is its text worth keeping."""
    words = [name.rpartition(" ")[2] for name in names_of(entry.key)]
    origin, own = len(origin_of(entry.url)), f"{entry.url.partition('?')[0]}?"
    return any(
        link.url != entry.url
        and (link.url.startswith(own) or any(word in link.url[origin:].lower() for word in words))
        for link in page.links[:_MAX_LINKS]
    )
