"""Where a seed's sitemaps may be, when no page links to them."""

from collections.abc import Sequence

from nightcrawl.tasks.entry import Entry, Role
from nightcrawl.tasks.frontier.rules import Rules
from nightcrawl.tasks.web.links.page import Link
from nightcrawl.tasks.web.urls.normalize import domain_of, host_of, origin_of, resolve

_FEW_SEEDS = 3  # on one domain
_ENOUGH_PAGES = 3  # an article's own folder has at most such as `amp/` and `comment-page-2/`


def of_origin(origin: str, named: Sequence[str]) -> list[Link]:
    """`named` are the sitemaps in its robots.txt."""
    urls = (resolve(name, f"{origin}/robots.txt") for name in named or ["/sitemap.xml"])
    return [Link(url, role=Role.SITEMAP) for url in urls if url]


def of_folder(page: Entry, rules: Rules, links: Sequence[Link] = ()) -> list[Link]:
    """Documentation generators put a sitemap in the folder of a seed such as `/2.0/`.

    An article's URL may look like a folder too. So where a domain has many seeds, the page's
    `links` must show that there are pages in the folder.
    """
    folder, _, name = page.url.partition("#")[0].rpartition("/")
    if (
        name not in ("", "index.html", "index.htm")
        or "?" in folder
        or folder == origin_of(page.url)
    ):
        return []
    if page.key not in rules.start_keys:
        return []
    inside = {
        link.url.partition("?")[0]
        for link in links
        if link.role == Role.PAGE and link.url.startswith(f"{folder}/")
    }
    is_list = rules.scopes.count_given(domain_of(host_of(page.key))) > _FEW_SEEDS
    if is_list and len(inside - {page.url, f"{folder}/"}) < _ENOUGH_PAGES:
        return []
    return [Link(f"{folder}/sitemap.xml", role=Role.SITEMAP)]
