"""Edits are found on the next night, by real crawls with default settings."""

from datetime import UTC, datetime, timedelta

import pytest

from nightcrawl.tasks.frontier import routine
from tests.crawler import article, prose
from tests.mockserver import Page

pytestmark = pytest.mark.slow
MINUTE = 1 / 1440  # in days


def publish(site, count):
    site.routes |= {f"/p{n}": article(f"p{n}") for n in range(count)}
    site.routes["/"] = article("Home", *(f"/p{n}" for n in range(count)))
    return {"/", *(f"/p{n}" for n in range(count))}


def edit(site, path, edition=1):
    site.routes[path] = article(path[1:], text=prose((path, edition)))


def night(crawler, site, day, **settings):
    """The pages that it requested, and the run's summary."""
    crawler.days, before = day, len(site.log)
    summary = crawler(site.url("/"), workers=1, **settings)
    return {path for path in site.paths()[before:] if path == "/" or path[1] == "p"}, summary


def test_a_small_site_is_checked_whole_each_night(crawler, site):
    pages = publish(site, 6)
    for day in (0, 3, 9):  # with an interval set, the visits are planned for weeks ahead
        night(crawler, site, day, max_revisit="60d", refresh=True)
    assert not night(crawler, site, 10, max_revisit="60d")[0]

    edit(site, "/p3")
    asked, summary = night(crawler, site, 10 + 5 * MINUTE)
    assert (asked, summary.changed, summary.outcomes["not_modified"]) == (pages, 1, 6)
    waits = "SELECT DISTINCT epoch(next_visit_at - visited_at) FROM frontier WHERE role = 'page'"
    assert crawler.column(waits) == [86400]
    before = len(site.log)
    night(crawler, site, 10 + 6 * MINUTE)
    assert len(site.log) == before

    edit(site, "/p4")
    asked, summary = night(crawler, site, 11 - 5 * MINUTE)
    assert (asked, summary.changed) == (pages, 1)

    edit(site, "/p5")
    asked, summary = night(crawler, site, 11 - 3 * MINUTE, schedule_gap="2m")
    assert (asked, summary.changed) == (pages, 1)


def test_the_pages_of_a_larger_site_take_turns(crawler, site, monkeypatch):
    monkeypatch.setattr(routine, "FEWEST_CHECKS", 10)
    pages = publish(site, 29)
    for day in (0, 20):
        night(crawler, site, day, refresh=True)
    first, second = (night(crawler, site, day)[0] for day in (21, 22))
    assert first | second == pages and len(first & second) <= 2


@pytest.mark.parametrize("form", ["%Y-%m-%dT%H:%M:%SZ", "%Y-%m-%d"])
def test_a_sitemap_spares_a_site_only_while_it_is_truthful(crawler, site, form):
    now, pages = datetime.now(UTC), publish(site, 12)
    dates = dict.fromkeys(pages, -300)

    def announce(day, *paths):
        for path in paths:
            edit(site, path, day)
            dates[path] = day - 0.01
        entries = "".join(
            f"<url><loc>{site.url(path)}</loc><lastmod>{now + timedelta(n):{form}}</lastmod></url>"
            for path, n in dates.items()
        )
        site.routes["/map.xml"] = Page(f"<urlset>{entries}</urlset>", content_type="text/xml")

    site.routes["/robots.txt"] = Page(f"Sitemap: {site.url('/map.xml')}\n")
    announce(-100)
    for day in (-100, -40):
        night(crawler, site, day)
    assert night(crawler, site, -39)[0] == pages  # its dates have not been tested

    announce(-38, "/p1", "/p2", "/p3")
    asked, summary = night(crawler, site, -38)
    assert (asked, summary.changed) == ({"/p1", "/p2", "/p3"}, 3)
    assert not night(crawler, site, -37)[0]

    edit(site, "/p7")
    night(crawler, site, -36, refresh=True)
    edit(site, "/p8")
    asked, summary = night(crawler, site, -35)
    assert (asked, summary.changed) == (pages, 1)


def test_a_false_date_does_not_put_off_the_checks(crawler, site):
    def date(day):
        when = datetime.now(UTC) + timedelta(day)
        entry = f"<url><loc>{site.url('/p0')}</loc><lastmod>{when.isoformat()}</lastmod></url>"
        site.routes["/sitemap.xml"] = Page(f"<urlset>{entry}</urlset>", content_type="text/xml")

    pages = publish(site, 4)
    date(-300)
    for day in (-100, -40):
        night(crawler, site, day)
    date(-39.5)
    site.routes["/p0"] = article("p0", head="<!-- built again -->")
    edit(site, "/p2")
    asked, summary = night(crawler, site, -39)
    assert (asked, summary.changed) == (pages, 1)
