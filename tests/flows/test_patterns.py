"""Requests go to content: URL patterns that yield nothing new are postponed."""

import pytest

from tests.crawler import WORDS, article, run_command
from tests.mockserver import Page

pytestmark = pytest.mark.slow
NOINDEX = '<meta name="robots" content="noindex">'
NAMES = WORDS[:20]


def titles(crawler):
    return sorted(crawler.column("SELECT title FROM documents"))


def forum(site):
    """Each topic links to a form and a print view, at URLs that no list of ours knows."""
    site.routes["/"] = article("home", *(f"/t/{name}" for name in NAMES))
    for name in NAMES:
        site.routes[f"/t/{name}"] = article(name, f"/t/{name}/antworten", f"/druck/{name}")
        site.routes[f"/t/{name}/antworten"] = article(f"reply {name}", head=NOINDEX)
        site.routes[f"/druck/{name}"] = article(name)


def views(site):
    return [path for path in site.paths() if "antworten" in path or "druck" in path]


def test_families_of_forms_and_copies_are_cut_and_named(crawler, site):
    forum(site)
    summary = crawler(site.url("/"))
    assert titles(crawler) == sorted(["home", *NAMES])
    assert len(views(site)) <= 8
    assert {family.partition("/")[2] for family in summary.junk} == {
        "t/*/antworten: 4 samples said noindex",
        "druck/*: 4 samples repeated the page that links to them",
    }
    cut = crawler.column("SELECT min(url) FROM frontier WHERE reason = 'junk'")[0]
    said = run_command("why", cut, "--store", crawler.store).stdout
    assert "/druck/*: " in said and "samples repeated" in said

    before = len(views(site))
    crawler(refresh=True)
    assert len(views(site)) - before == 2  # one sample of each
    assert crawler.sql("FROM changes WHERE kind <> 'new'") == []

    crawler(site.url("/"), include=["/t/"], refresh=True)
    assert len({path for path in views(site) if "antworten" in path}) == len(NAMES)


def test_a_family_that_is_the_only_way_to_content_is_kept(crawler, site):
    site.routes["/"] = article("home", *(f"/shelf/{n}" for n in range(len(NAMES))))
    for n, name in enumerate(NAMES):
        site.routes[f"/shelf/{n}"] = article(f"shelf {n}", f"/book/{name}", head=NOINDEX)
        site.routes[f"/book/{name}"] = article(name)
    crawler(site.url("/"))
    assert titles(crawler) == sorted(["home", *NAMES])


def test_translations_are_fetched_whatever_their_canonical_and_late_ones_reopen(crawler, site):
    site.routes["/"] = article("home", *(f"/en/{name}" for name in NAMES))
    for n, name in enumerate(NAMES):
        canonical = f'<link rel="canonical" href="/en/{name}">'
        site.routes[f"/en/{name}"] = article(name, f"/fr/{name}", f"/de/{name}?v=full")
        site.routes[f"/fr/{name}"] = article(f"le {name}", head=canonical)
        site.routes[f"/de/{name}?v=full"] = article(name if n < 6 else f"der {name}")
    crawler(site.url("/"), sitemaps=False, extract=False)
    assert set(site.routes) <= set(site.paths())


def test_under_a_budget_what_a_feed_names_goes_before_views(crawler, site):
    def feed(names):
        items = "".join(f"<item><link>{site.url(f'/t/{name}')}</link></item>" for name in names)
        return Page(f"<rss><channel>{items}</channel></rss>", content_type="application/rss+xml")

    forum(site)
    head = '<link rel="alternate" type="application/rss+xml" href="/feed">'
    site.routes["/"] = article("home", *(f"/t/{name}" for name in NAMES), head=head)
    site.routes["/feed"] = feed(NAMES)
    crawler(site.url("/"), extract=False)

    site.routes |= {f"/t/{name}": article(name) for name in WORDS[20:]}
    site.routes["/feed"], before = feed(WORDS), len(site.log)
    summary = crawler(refresh=True, max_pages=12, extract=False)
    asked = [path for path in site.paths()[before:] if path not in ("/robots.txt", "/sitemap.xml")]
    assert {f"/t/{name}" for name in WORDS[20:]} <= set(asked)
    assert (len(asked), summary.requests, summary.other_requests["feed"]) == (12, 11, 1)
