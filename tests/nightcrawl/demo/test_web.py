import json
import re
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from http.client import HTTPConnection
from urllib.parse import urlsplit

import pytest

from nightcrawl.demo.web import DemoWeb
from nightcrawl.tasks.frontier.patterns.endless import trap_pattern
from nightcrawl.tasks.web.links.page import extract_links
from nightcrawl.tasks.web.links.sitemaps import read_sitemap_or_feed


@pytest.fixture
def web() -> Iterator[DemoWeb]:
    with DemoWeb() as web:
        web.started = datetime(2026, 3, 1, 2, tzinfo=UTC)
        yield web


def get(url, etag=""):
    parts = urlsplit(url)
    connection = HTTPConnection("127.0.0.1", parts.port)
    target = url.partition(parts.netloc)[2]
    connection.request("GET", target, headers={"Host": parts.netloc, "If-None-Match": etag})
    response = connection.getresponse()
    body = response.read()
    connection.close()
    return response.status, response.headers, body


def walk(web):
    """The text of every page that links reach, and the URLs cut as traps."""
    queue, texts, trapped = list(web.seeds), {}, []
    for url in queue:
        if trap_pattern(url, today=web.started.date()):
            trapped.append(url)
            continue
        status, headers, body = get(url)
        assert status == 200, url
        page = extract_links(body, headers["Content-Type"], url, max_links=99, requisites=False)
        texts[url] = page.text()
        queue += [link.url for link in page.links if link.role == "page" and link.url not in queue]
    return texts, trapped


def test_links_reach_every_site_and_one_trap(web):
    texts, trapped = walk(web)
    assert len(texts) == 45
    assert trapped == [web.seeds[0] + "tides/" * 4]
    assert "집에서 끓인 똠얌꿍" in texts[web.seeds[3]]
    assert "Showing 1–4 of 12 products" in texts[web.shop_listing]
    assert b"Disallow: /subscribers/" in get(web.seeds[0] + "robots.txt")[2]


def test_a_correction_moves_the_etag_and_the_sitemap_date(web):
    url, sitemap = web.seeds[0] + "council/sea-wall-repair", web.seeds[0] + "sitemap.xml"
    _, headers, body = get(url)
    assert "£4.2 million" in body.decode()
    assert get(url, headers["ETag"])[::2] == (304, b"")
    web.night = 1
    assert "£2.4 million" in get(url, headers["ETag"])[2].decode()
    listed = read_sitemap_or_feed(get(sitemap)[2], sitemap, max_size=10**6)
    fresh = {link.url: link.modified for link in listed if link.modified > web.started}
    assert len(fresh) == 3
    assert fresh[url] < web.started + timedelta(days=1)


def test_later_nights_bring_a_withdrawal_a_price_drop_and_a_sell_out(web):
    def state():
        lantern, jacket = (
            json.loads(re.search(rb'ld\+json">(.*?)</script>', get(url)[2])[1])["offers"]
            for url in (f"{web.seeds[2]}products/{n}" for n in ("storm-lantern", "oilskin-jacket"))
        )
        notice = get(web.seeds[0] + "harbour/regatta-entries")[0]
        return notice, lantern["price"], jacket["availability"]

    assert state() == (200, "34.50", "https://schema.org/InStock")
    web.night = 2
    assert state() == (410, "27.90", "https://schema.org/OutOfStock")


def test_only_the_advert_rotates(web):
    url = web.seeds[0] + "nature/oysters-return"
    before = get(url)[2].splitlines()
    web.night = 1
    changed = [new for old, new in zip(before, get(url)[2].splitlines(), strict=True) if old != new]
    assert [line.startswith(b'<aside class="advert">') for line in changed] == [True]
